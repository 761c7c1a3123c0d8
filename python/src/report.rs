//! The report of a run, and what is made of it.

use std::path::PathBuf;

use ::report::hdf5::{self, Cells, Column, Table};
use ::report::{Detailed, Drawings, Outputs, summary};
use pdes_core::{Failure, in_file};
use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyList};

use crate::raised;

#[pyclass(frozen, module = "pdes_sim._native")]
pub struct Report(pub simulator::Report);

/// Its name, its units, its shape, NumPy's name for its type, and its cells: a buffer, or a list of texts.
type PlainColumn<'py> = (String, String, Vec<usize>, &'static str, Bound<'py, PyAny>);
/// Its name, its description and its columns.
type PlainTable<'py> = (String, String, Vec<PlainColumn<'py>>);

fn plain(py: Python, Column { name, units, shape, cells }: Column) -> PyResult<PlainColumn> {
    let (kind, cells) = match cells {
        Cells::Whole(cells) => ("uint64", PyByteArray::new(py, bytemuck::cast_slice(&cells)).into_any()),
        Cells::Real(cells) => ("float64", PyByteArray::new(py, bytemuck::cast_slice(&cells)).into_any()),
        Cells::Text(cells) => ("object", PyList::new(py, cells)?.into_any()),
    };
    Ok((name, units, shape, kind, cells))
}

impl Report {
    fn detailed(&self) -> Result<Detailed<'_>, Failure> {
        Detailed::of(&self.0).map_err(|_| Failure::input("the run has kept no details; simulate it with details=True"))
    }
}

#[pymethods]
impl Report {
    fn json(&self) -> String {
        ::report::json(&self.0)
    }

    /// A stored run has nothing on its engine.
    fn summary(&self) -> String {
        if self.0.engine.processes == 0 { summary::explanation(&self.0) } else { summary::text(&self.0) }
    }

    fn has_details(&self) -> bool {
        self.detailed().is_ok()
    }

    fn page(&self, py: Python) -> PyResult<String> {
        py.detach(|| self.detailed().map(::report::page)).map_err(raised)
    }

    /// Those of the HDF5 file, which is the one place where they are defined.
    fn tables<'py>(&self, py: Python<'py>) -> PyResult<Vec<PlainTable<'py>>> {
        let read = || {
            let (run, folder) = (self.detailed()?, tempfile::tempdir().map_err(Failure::input)?);
            let path = folder.path().join("run.h5");
            hdf5::write(run, &path).and_then(|()| hdf5::tables(&path)).map_err(in_file(&path))
        };
        let table = |Table { name, description, columns }| {
            Ok((name, description, Vec::into_iter(columns).map(|it| plain(py, it)).collect::<PyResult<_>>()?))
        };
        py.detach(read).map_err(raised)?.into_iter().map(table).collect()
    }

    fn write(&self, py: Python, paths: [Option<PathBuf>; 4]) -> PyResult<()> {
        let [hdf5, page, perfetto, paje] = paths;
        let outputs = Outputs { hdf5, drawings: Drawings { page, perfetto, paje } };
        py.detach(|| self.detailed().and_then(|_| outputs.check(&[])).and_then(|()| outputs.write(&self.0)))
            .map_err(raised)
    }
}

#[pyfunction]
pub fn load(py: Python, path: PathBuf) -> PyResult<Report> {
    py.detach(|| hdf5::read(&path).map_err(in_file(&path))).map(Report).map_err(raised)
}
