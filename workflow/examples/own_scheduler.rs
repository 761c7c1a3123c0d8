//! Schedules a workflow with a scheduler of one's own, and with HEFT.

use simulator::{Execution, Failure, Scenario};
use workflow::{Heft, Plan, Scheduler, Workflow};

/// Puts every task on the first host.
struct OneHost;

impl Scheduler for OneHost {
    fn schedule(&self, plan: &mut Plan) -> Result<(), Failure> {
        plan.workflow().order(|task| task).into_iter().try_for_each(|task| plan.assign(task, 0))
    }
}

fn main() -> Result<(), Failure> {
    let fork = (0..100).map(|task| format!("{task} [size=1e12]; split -> {task} [size=1e6]; ")).collect::<String>();
    let workflow = Workflow::parse("fork.dot", &format!("digraph {{ split [size=1e9]; {fork} }}"), 1e9)?;
    let time = |scheduler: &dyn Scheduler| {
        let ran =
            workflow::run(&workflow, scheduler, Scenario::on("piz-daint"), &pdes_core::Solo, &Execution::default());
        ran.map(|ran| ran.simulated_time_s)
    };
    assert!(time(&Heft)? < time(&OneHost)? / 2.0);
    Ok(())
}
