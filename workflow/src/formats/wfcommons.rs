//! WfFormat. From version 1.5 on, a workflow has a specification and an execution. Before, its tasks had both.

use rustc_hash::FxHashMap;
use serde::Deserialize;

use crate::graph::{Builder, Flaw};

#[derive(Deserialize)]
struct Instance {
    workflow: Body,
}

#[derive(Deserialize)]
struct Body {
    specification: Option<Specification>,
    execution: Option<Execution>,
    #[serde(default, alias = "jobs")]
    tasks: Vec<Task>,
}

#[derive(Deserialize)]
struct Specification {
    tasks: Vec<Task>,
    #[serde(default)]
    files: Vec<File>,
}

#[derive(Deserialize)]
struct Execution {
    tasks: Vec<Task>,
}

/// The keys of a task in any version and part.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Task {
    id: String,
    name: String,
    parents: Vec<String>,
    children: Vec<String>,
    input_files: Vec<String>,
    output_files: Vec<String>,
    files: Vec<File>,
    runtime_in_seconds: Option<f64>,
    runtime: Option<f64>,
    core_count: Option<f64>,
    cores: Option<f64>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct File {
    id: String,
    path: String,
    name: String,
    link: String,
    size_in_bytes: Option<f64>,
    size: Option<f64>,
}

impl File {
    fn bytes(&self) -> Result<f64, Flaw> {
        self.size_in_bytes
            .or(self.size)
            .ok_or_else(|| Flaw::new(format!("the file \"{}{}\" has no size", self.id, self.name)))
    }
}

pub fn read(text: &str, core_speed: f64, builder: &mut Builder) -> Result<(), Flaw> {
    let Body { specification, execution, tasks } = serde_json::from_str::<Instance>(text).map_err(Flaw::new)?.workflow;
    let (is_split, executed) = (specification.is_some(), execution.map_or(Vec::new(), |execution| execution.tasks));
    let Specification { tasks, files } = specification.unwrap_or(Specification { tasks, files: Vec::new() });
    let executed = FxHashMap::from_iter(executed.iter().map(|task| (&task.id, task)));
    let files = FxHashMap::from_iter(files.iter().map(|file| (&file.id, file)));
    let mut on_several_cores = 0;
    for task in &tasks {
        let (name, run) = if is_split { (&task.id, executed.get(&task.id).copied()) } else { (&task.name, Some(task)) };
        let seconds = run.and_then(|run| run.runtime_in_seconds.or(run.runtime));
        let seconds = seconds.ok_or_else(|| Flaw::new(format!("the task {name:?} has no `runtimeInSeconds`")))?;
        on_several_cores += u64::from(run.and_then(|run| run.core_count.or(run.cores)) > Some(1.0));
        let id = builder.add_timed(name, seconds, core_speed)?;
        task.input_files.iter().for_each(|file| builder.reads(id, file));
        for name in &task.output_files {
            let file =
                files.get(name).ok_or_else(|| Flaw::new(format!("the file {name:?} is not among the `files`")))?;
            builder.writes(id, name, file.bytes()?)?;
        }
        for file in &task.files {
            let name = format!("{}{}", file.path, file.name);
            match file.link.to_lowercase().as_str() {
                "input" => builder.reads(id, &name),
                "output" => builder.writes(id, &name, file.bytes()?)?,
                link => {
                    return Err(Flaw::new(format!("the file {name:?} has the link {link:?}, and not input or output")));
                }
            }
        }
    }
    // The earlier versions refer to a task by its name or by its id.
    let ids = FxHashMap::from_iter(tasks.iter().map(|task| &task.id).zip(0..));
    let find =
        |builder: &Builder, name| builder.find(String::as_str(name)).or_else(|flaw| ids.get(name).copied().ok_or(flaw));
    for (id, task) in tasks.iter().enumerate() {
        task.parents.iter().try_for_each(|parent| builder.join(find(builder, parent)?, id, 0.0))?;
        task.children.iter().try_for_each(|child| builder.join(id, find(builder, child)?, 0.0))?;
    }
    if on_several_cores > 0 {
        let tasks = units::counted(on_several_cores, "task");
        builder
            .assumptions
            .push(format!("Each task takes one core for its stated time, although {tasks} had several."));
    }
    Ok(())
}
