"""Spack's recipe for pdes-sim."""

import json
from pathlib import Path

from spack_repo.builtin.build_systems.cargo import CargoPackage

from spack.package import (
    EnvironmentModifications,
    Executable,
    SkipTest,
    bash_completion_path,
    conflicts,
    depends_on,
    fish_completion_path,
    install,
    install_tree,
    license,
    mkdirp,
    run_after,
    variant,
    version,
    which,
    working_dir,
    zsh_completion_path,
)

FEATURES = ("mpi", "hwloc", "hdf5", "otf2")


class PdesSim(CargoPackage):
    """Replays traces of MPI applications on simulated supercomputers, in parallel."""

    # No archive is published, so the source is the checkout that holds this file.
    git = Path(__file__).resolve().parents[6].as_uri()

    license("MIT OR Apache-2.0")

    version("main", branch="main")

    variant("mpi", default=True, description="Run on several processes")
    variant("hwloc", default=True, description="Pin workers, and find NUMA nodes")
    variant("hdf5", default=True, description="Store runs, and report on stored ones")
    variant("otf2", default=True, description="Read traces in OTF2")

    conflicts("+mpi ~hwloc", msg="processes need hwloc to tell whether they share cores")

    # Besides compiling C, Spack's wrapper is the `cc` that rustc links with, and adds the rpaths.
    depends_on("c", type="build")
    depends_on("rust@1.88:", type="build")
    depends_on("pkgconfig", type="build")

    depends_on("mpi", when="+mpi")
    # The bindings to MPI are generated with libclang.
    depends_on("llvm@9: +clang", type="build", when="+mpi")
    depends_on("hwloc@2.5:2", when="+hwloc")
    depends_on("hdf5@1.10.7:1.10,1.12.1:1.12,1.14: +shared", when="+hdf5")
    depends_on("otf2@3:", when="+otf2")

    sanity_check_is_file = ("bin/pdes-sim",)

    @property
    def build_args(self) -> "list[str]":
        features = ",".join(name for name in FEATURES if self.spec.satisfies(f"+{name}"))
        return ["--locked", "--no-default-features", f"--features={features}"]

    @property
    def check_args(self) -> "list[str]":
        return self.build_args

    def setup_build_environment(self, env: EnvironmentModifications) -> None:
        # A loaded module may have set these, and they would prevail over the spec.
        for name in ("MPI_PKG_CONFIG", "CRAY_MPICH_DIR", "HDF5_DIR", "HDF5_VERSION"):
            env.unset(name)

        if self.spec.satisfies("+mpi"):
            mpi = self.spec["mpi"]
            if mpi.name == "cray-mpich":
                # It may have no wrapper that answers `-show`.
                env.set("CRAY_MPICH_DIR", mpi.prefix)
            else:
                env.set("MPICC", mpi.mpicc)
            # A distribution may keep libclang elsewhere, in folders that bindgen searches unasked.
            for library in Path(self.spec["llvm"].prefix).glob("lib*/libclang.so*"):
                env.set("LIBCLANG_PATH", str(library.parent))

        if self.spec.satisfies("+hdf5"):
            # HDF5_DIR implies this layout. Any other, such as Debian's, is left to pkg-config.
            hdf5 = Path(self.spec["hdf5"].prefix)
            if (hdf5 / "include/H5pubconf.h").exists() and (hdf5 / "lib/libhdf5.so").exists():
                env.set("HDF5_DIR", str(hdf5))

    @property
    def program(self) -> Executable:
        return Executable(self.prefix.bin.join("pdes-sim"))

    @property
    def manual(self) -> Path:
        return Path(self.prefix, "share/doc/pdes-sim")

    @run_after("install")
    def install_manual(self) -> None:
        self.program("man", "--output", self.prefix.share.man.man1)
        mkdirp(str(self.manual))
        with working_dir(self.stage.source_path):
            for pattern in ("*.md", "LICENSE-*"):
                install(pattern, str(self.manual))
            for folder in ("docs", "examples"):
                install_tree(folder, str(self.manual / folder))

    @run_after("install")
    def install_completions(self) -> None:
        for shell, path in (
            ("bash", bash_completion_path(self.prefix) / "pdes-sim"),
            ("zsh", zsh_completion_path(self.prefix) / "_pdes-sim"),
            ("fish", fish_completion_path(self.prefix) / "pdes-sim.fish"),
        ):
            mkdirp(str(path.parent))
            self.program("completions", shell, output=str(path))

    @property
    def replay_args(self) -> "list[str]":
        trace = self.manual / "examples/comd-16.tit"
        platform = self.manual / "examples/dragonfly.toml"
        return ["--trace", str(trace), "--platform", str(platform), "--json"]

    def test_replay(self) -> None:
        """replay a trace of 16 ranks"""
        report = json.loads(self.program(*self.replay_args, output=str))
        assert report["ranks"] == 16, report

    def test_processes(self) -> None:
        """get the same result on two processes as on one"""
        if self.spec.satisfies("~mpi"):
            raise SkipTest("needs +mpi")
        launcher = which("mpiexec", path=[self.spec["mpi"].prefix.bin])
        if launcher is None:
            raise SkipTest("this MPI has no launcher of its own")
        alone = json.loads(self.program(*self.replay_args, output=str))
        # By default, so small a run would leave the second process asleep.
        command = ["-n", "2", self.program.path, *self.replay_args, "--engine", "optimistic"]
        together = json.loads(launcher(*command, output=str))
        assert together["engine"]["processes"] == 2, together
        assert together["digest"] == alone["digest"], (alone, together)

    def test_stored_run(self) -> None:
        """store a run in HDF5, and read it back"""
        if self.spec.satisfies("~hdf5"):
            raise SkipTest("needs +hdf5")
        self.program(*self.replay_args, "--output", "run.h5")
        self.program("report", "run.h5")
