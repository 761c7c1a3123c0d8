# shellcheck shell=bash
# Finds and installs what the project needs from the system. To be sourced from the project's root.

has() {
    command -v "$1" >/dev/null
}

fail() {
    echo "$1" >&2
    exit 1
}

# Whether the system has what a Debian package would bring. Looking for the thing itself accepts other
# distributions, and the modules of a cluster.
provided() {
    case $1 in
    build-essential) echo '#include <stdio.h>' | cc -E - ;;
    libclang-dev)
        [[ -n ${LIBCLANG_PATH-} ]] || has clang ||
            compgen -G '/usr/lib/llvm-*/lib/libclang.so' || compgen -G '/usr/lib*/libclang.so*'
        ;;
    libopenmpi-dev)
        [[ -n ${MPI_PKG_CONFIG-}${CRAY_MPICH_DIR-} ]] || echo '#include <mpi.h>' | "${MPICC:-mpicc}" -E -x c -
        ;;
    libhwloc-dev) pkg-config --exists hwloc ;;
    libhdf5-dev) [[ -n ${HDF5_DIR-} ]] || pkg-config --exists hdf5 ;;
    libopen-trace-format2-dev) pkg-config --atleast-version 3.0 otf2 ;;
    python3-h5py) python3 -c 'import h5py' || /usr/bin/python3 -c 'import h5py' ;;
    python3-venv) python3 -c 'import ensurepip' ;;
    libudev-dev)
        # Only linked because hwloc was built with it.
        pkg-config --exists libudev || { provided libhwloc-dev && [[ $(pkg-config --static --libs hwloc) != *-ludev* ]]; }
        ;;
    openmpi-bin) has mpirun ;;
    mpich) has mpiexec.mpich ;;
    libmpich-dev) echo '#include <mpi.h>' | mpicc.mpich -E -x c - ;;
    groff-base) has groff ;;
    libsimgrid-dev) has smpirun ;;
    slurm-client) has srun ;;
    lammps) has lmp ;;
    pajeng) has pj_dump ;;
    munge) has munged ;;
    iproute2) has ip ;;
    *) has "$1" ;;
    esac
}

# Installs those of the Debian packages that the system lacks. Where it cannot, it names them and fails.
ensure_packages() {
    local package missing=() as_root=(env DEBIAN_FRONTEND=noninteractive)
    for package; do
        PATH=$PATH:/usr/sbin:/sbin provided "$package" >/dev/null 2>&1 || missing+=("$package")
    done
    ((${#missing[@]} > 0)) || return 0

    if ! has apt-get; then
        echo "Missing packages, by their Debian names: ${missing[*]}" >&2
        return 1
    fi
    echo "Missing packages: ${missing[*]}" >&2
    if ((EUID != 0)); then
        if ! has sudo || ! { sudo -n true 2>/dev/null || { [[ -t 0 ]] && sudo -v; }; }; then
            echo "To install them, run as root: apt-get install ${missing[*]}" >&2
            return 1
        fi
        as_root=(sudo "${as_root[@]}")
    fi
    # One unreachable source fails the update, although the packages may come from another.
    "${as_root[@]}" apt-get -q update >&2 || true
    "${as_root[@]}" apt-get -q install --yes --no-install-recommends "${missing[@]}" >&2
}

# What a build with the default features needs.
ensure_build_packages() {
    ensure_packages build-essential pkg-config libclang-dev libopenmpi-dev openmpi-bin libhwloc-dev libudev-dev libhdf5-dev \
        libopen-trace-format2-dev
}

# MPICH as a second MPI, under Debian's names. Open MPI has the higher priority there, and stays `mpicc` and `mpirun`.
ensure_mpich() {
    ensure_packages mpich libmpich-dev
}

require_rust() {
    local needed found=0
    needed=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
    if has cargo; then
        found=$(cargo --version | cut -d ' ' -f 2) || found=0
    fi
    if ! printf '%s\n' "$needed" "$found" | sort --check=quiet --version-sort; then
        echo "This needs Rust $needed or later. Install it from https://rustup.rs, then open a new shell." >&2
        return 1
    fi
}
