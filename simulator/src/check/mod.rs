//! What a trace and a platform hold, and all that is wrong with them, without a replay.
#![allow(missing_docs, reason = "the fields are those of `pdes-sim check --json`, which the manual describes")]

mod platform;

use std::path::Path;

use models::listing::Listed;
use models::{ModelName, NetworkName, Parameters, Users};
use pdes_core::{Failure, Solo};
use serde::Serialize;
use topologies::{Error, Setting};
use traces::{Checked, Contents, Outline};

use crate::{Hosts, Job, Reading, Scenario, setup, survey_trace, waiver};
pub use platform::{
    ClassReport, DeviceReport, DriveReport, KindReport, MemoryReport, PlatformReport, PortsReport, StorageReport,
};

/// What has been found so far. A part is absent if it was not checked, or could not be read.
#[derive(Default, Serialize)]
pub struct Findings {
    pub trace: Option<Contents>,
    pub platform: Option<PlatformReport>,
    pub model: Option<ModelReport>,
    /// What the platform and the settings state without effect.
    pub ignored: Vec<String>,
    pub problems: Vec<String>,
}

#[derive(Serialize)]
pub struct ModelReport {
    pub name: ModelName,
    pub network: NetworkName,
    pub parameters: Vec<Listed>,
}

impl Findings {
    /// What the trace lacks is a problem too, unless it is waived.
    pub fn add_trace(&mut self, path: &Path, reading: &Reading) {
        let Checked { contents, problems } = traces::check(path, &reading.options());
        // What is wrong with the trace itself comes first.
        let request = reading.extrapolating.request().filter(|_| problems.is_empty());
        self.problems.extend(problems);
        let contents = match request.map(|it| survey_trace(path, &reading.options(), Some(&it), &Solo)) {
            Some(Ok(survey)) => {
                contents.zip(survey.extrapolated()).map(|(own, it)| it.contents(survey.outline(), &own.dialect))
            }
            refused => {
                self.problems.extend(refused.and_then(Result::err).map(|refusal| refusal.to_string()));
                contents
            }
        };
        if let Some(Contents { unmodelled, cut_at, oversubscribed, .. }) = contents.clone() {
            let lacks = Outline { unmodelled, cut_at, oversubscribed, ..Outline::default() };
            self.problems.extend(waiver::check(&lacks, &reading.waive).err().map(|refusal| refusal.to_string()));
        }
        self.trace = contents;
    }

    /// Checks the platform and the model of `scenario`, and that `job` can be placed with the ranks of the trace, if
    /// one has been added.
    pub fn add_platform(&mut self, scenario: &Scenario, job: &Job) {
        let Some((mut platform, name, mut parameters)) = self.note(setup::platform(scenario, 1)) else {
            return self.add_options(&scenario.settings, &job.hosts);
        };
        self.configure(&mut parameters, &setup::settings(scenario, &platform));
        self.problems.extend(parameters.choose_network(name, &mut platform).err().map(|error| error.to_string()));
        self.problems.extend(parameters.fit_hosts(&platform).err().map(|error| error.to_string()));
        let is_of_gpus =
            self.trace.as_ref().is_some_and(|trace| ["chakra", "kineto"].contains(&trace.dialect.as_str()));
        let users = if is_of_gpus { Users::OfGpus } else { Users::OfMpi };
        self.problems.extend(parameters.choose_gpus(&mut platform, users).err().map(|error| error.to_string()));
        self.ignored = [&platform.ignored[..], &parameters.ignored].concat();
        self.model = Some(ModelReport {
            name,
            network: parameters.network.unwrap_or_default(),
            parameters: parameters.listed(),
        });
        // One rank fits anywhere, and still has the host file read.
        let ranks = self.trace.as_ref().map_or(1, |trace| trace.ranks);
        let mapping = self.note(setup::place(job, ranks, &platform, &parameters));
        let needs_storage = self.trace.as_ref().is_some_and(|trace| trace.file_bytes > 0) && !parameters.waives_storage;
        let lack = mapping.filter(|_| needs_storage).and_then(|mapping| {
            (0..mapping.occupied()).find_map(|host| platform.lack_of_storage(mapping.host(host), false))
        });
        self.problems.extend(lack.map(|lack| format!("the trace uses {lack}; or give --waive storage")));
        self.platform = Some(PlatformReport::of(&platform));
    }

    /// Without a platform, settings and host files can still be wrong in themselves.
    pub fn add_options(&mut self, settings: &[Setting], hosts: &Hosts) {
        let mut parameters = Parameters::of(ModelName::Smpi);
        self.configure(&mut parameters, settings);
        self.ignored = parameters.ignored;
        if let Hosts::File(path) = hosts {
            self.note(topologies::check_hostfile(path));
        }
    }

    /// Fails if there is a problem.
    pub fn verdict(&self) -> Result<(), Failure> {
        match self.problems.len() as u64 {
            0 => Ok(()),
            count => Err(Failure::Input(format!("the inputs have {}", units::counted(count, "problem")))),
        }
    }

    fn configure(&mut self, parameters: &mut Parameters, settings: &[Setting]) {
        self.problems.extend(parameters.configure_what_is_good(settings).into_iter().map(|error| error.to_string()));
    }

    fn note<T>(&mut self, result: Result<T, Error>) -> Option<T> {
        result.map_err(|error| self.problems.extend_from_slice(error.problems())).ok()
    }
}
