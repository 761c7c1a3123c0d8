//! `pdes-sim check`: what the inputs hold, and all that is wrong with them, without a replay.

mod platform;
mod text;

use models::listing::Listed;
use models::{ModelName, Parameters};
use serde::Serialize;
use topologies::{Error, Platform};

use crate::arguments::{CheckArguments, SetupArguments};
use crate::summary;
use pdes_core::Failure;
use platform::PlatformReport;
use simulator::{Application, Scenario, setup, waiver};

/// A part is absent if its input was not given, or could not be read.
#[derive(Default, Serialize)]
pub struct Report {
    trace: Option<traces::Contents>,
    platform: Option<PlatformReport>,
    model: Option<ModelReport>,
    /// What the platform and the settings state without effect.
    ignored: Vec<String>,
    problems: Vec<String>,
}

#[derive(Serialize)]
struct ModelReport {
    name: ModelName,
    parameters: Vec<Listed>,
}

impl Report {
    pub fn of(arguments: &CheckArguments) -> Report {
        let mut report = Report::default();
        if let Some(path) = &arguments.trace {
            let traces::Checked { contents, problems } = traces::check(path, &arguments.reading.options());
            (report.trace, report.problems) = (contents, problems);
            report.add_lacks(&arguments.reading.waive);
        }
        let scenario = arguments.platform.clone().map(|path| arguments.setup.scenario(path));
        match scenario.and_then(|scenario| Some((report.note(setup::platform(&scenario))?, scenario))) {
            Some((loaded, scenario)) => report.add_platform(&arguments.setup, &scenario, loaded),
            None => report.add_options_alone(&arguments.setup),
        }
        if arguments.platform.is_none() && !arguments.setup.set.is_empty() {
            report.problems.push("--set changes a platform, and needs --platform".to_owned());
        }
        report
    }

    pub fn text(&self, json: bool) -> String {
        if json { summary::json(self) } else { text::of(self) }
    }

    pub fn verdict(&self) -> Result<(), Failure> {
        match self.problems.len() as u64 {
            0 => Ok(()),
            count => Err(Failure::Input(format!("the inputs have {}", summary::counted(count, "problem")))),
        }
    }

    /// What a replay would refuse to go without.
    fn add_lacks(&mut self, waived: &[String]) {
        let Some(traces::Contents { unmodelled, cut_at, oversubscribed, .. }) = self.trace.clone() else { return };
        let refusal =
            waiver::check(&traces::Outline { unmodelled, cut_at, oversubscribed, ..Default::default() }, waived).err();
        self.problems.extend(refusal.map(|refusal| refusal.message().to_owned()));
    }

    fn add_platform(
        &mut self,
        arguments: &SetupArguments,
        scenario: &Scenario,
        loaded: (Platform, ModelName, Parameters),
    ) {
        let (ref platform, name, mut parameters) = loaded;
        self.problems.extend(parameters.configure_what_is_good(&setup::settings(scenario, platform)));
        self.problems.extend(parameters.fit_hosts(platform).err().map(|error| error.to_string()));
        self.ignored = [&platform.ignored[..], &parameters.ignored].concat();
        self.model = Some(ModelReport { name, parameters: parameters.listed() });
        // One rank fits anywhere, and still has the host file read.
        let ranks = self.trace.as_ref().map_or(1, |trace| trace.ranks);
        self.note(setup::place(&arguments.job(Application::Text(String::new())), ranks, platform, &parameters));
        self.platform = Some(PlatformReport::of(platform));
    }

    /// Without a platform, settings and host files can still be wrong in themselves.
    fn add_options_alone(&mut self, arguments: &SetupArguments) {
        let mut parameters = Parameters::of(ModelName::Smpi);
        self.problems.extend(parameters.configure_what_is_good(&arguments.cfg));
        self.ignored = parameters.ignored;
        self.note(arguments.hostfile.as_deref().map_or(Ok(()), topologies::check_hostfile));
    }

    fn note<T>(&mut self, result: Result<T, Error>) -> Option<T> {
        result.map_err(|error| self.problems.extend_from_slice(error.problems())).ok()
    }
}
