//! One master with very many receives from any source. A decision whose cost grew with them would take minutes here.

use std::time::Instant;

use verify::mpi::{Buffering, Method, Trace};
use verify::{Answer, Budget};

const WORKERS: u32 = 5000;

/// Each of the master's `phases` is repeated for every worker, whose rank `#` stands for. `%` is that rank's parity.
fn farm(workers: u32, phases: &[&str], worker: &str, buffering: Buffering) -> Trace {
    let lines = |rank: u32, actions: &str, number: u32| {
        let actions = actions.replace('#', &number.to_string()).replace('%', &(number % 2).to_string());
        actions.split("; ").map(|action| format!("{rank} {action}\n")).collect::<String>()
    };
    let once = |phase: &str| if ["waitall", "barrier"].contains(&phase) { 1 } else { workers };
    let master = phases.iter().flat_map(|phase| (1..=once(phase)).map(|number| lines(0, phase, number)));
    let text: String = master.chain((1..=workers).map(|rank| lines(rank, worker, rank))).collect();
    Trace::new(&traces::Trace::from_text("farm.tit", &text).unwrap(), &traces::Outline::default(), buffering)
}

const TAKE: &str = "recv -333 1 8 6";
const GIVE: &str = "send 0 1 8 6";

/// A second state would be a copy of the whole run.
const ONE_STATE: Budget = Budget { states: 1, ..Budget::UNLIMITED };

#[test]
fn farms_that_are_right_take_one_state() {
    let farms: [(&[&str], &str); 12] = [
        (&[TAKE], GIVE),
        (&["recv -333 -444 8 6"], "send 0 # 8 6"),
        (&["irecv -333 1 8 6", "waitall"], GIVE),
        (&["recv -333 # 8 6"], "send 0 # 8 6"),
        (&["recv -333 % 8 6"], "send 0 % 8 6"),
        (&[TAKE, "send # 2 8 6", TAKE], "send 0 1 8 6; recv 0 2 8 6; send 0 1 8 6"),
        (&[TAKE, "send # 2 8 6", TAKE], "send 0 1 8 6; recv -333 2 8 6; send 0 1 8 6"),
        (&["recv -333 1 8 6; send # 2 8 6"], "irecv 0 2 8 6; send 0 1 8 6; waitall"),
        // In these, receives that name their source accept the same messages, so counting proves nothing.
        (&[TAKE, "barrier", "recv # 1 8 6"], "send 0 1 8 6; barrier; send 0 1 8 6"),
        (&["recv # 1 8 6", TAKE], "send 0 1 8 6; send 0 1 8 6"),
        (&["irecv -333 # 8 6", "irecv # -444 8 6", "waitall"], "send 0 # 8 6; send 0 0 8 6"),
        (&["irecv -333 1 8 6; irecv # 2 8 6", "waitall"], "send 0 1 8 6; send 0 2 8 6"),
    ];
    for (phases, worker) in farms {
        let finding = farm(WORKERS, phases, worker, Buffering::Any).decide_by(Method::Search, &ONE_STATE);
        assert_eq!(finding.answer, Answer::Complete, "{phases:?}");
    }
}

#[test]
fn few_workers_with_many_messages_take_one_state() {
    let (takes, gives) = ([TAKE; 2500].join("; "), ["isend 0 1 8 6"; 2500].join("; ") + "; waitall");
    let trace = farm(4, &[&takes], &gives, Buffering::Any);
    assert_eq!(trace.decide_by(Method::Search, &ONE_STATE).answer, Answer::Complete);
    assert_eq!(trace.search(&ONE_STATE).answer, Answer::Complete);
}

#[test]
fn the_plain_faults_of_a_farm_take_one_state() {
    let farms: [(&[&str], &str, Buffering, &str); 3] = [
        // The master replies to the worker that happened to come when it was traced.
        (&["recv -333 1 8 6; send # 2 8 6"], "send 0 1 8 6; recv 0 2 8 6", Buffering::Any, "deadlock"),
        (&[TAKE], "send 0 1 8 6; send 0 1 8 6", Buffering::Infinite, "unmatched-send"),
        (&["recv -333 1 # 6"], "send 0 1 # 6", Buffering::Any, "truncation"),
    ];
    for (phases, worker, buffering, verdict) in farms {
        let finding = farm(WORKERS, phases, worker, buffering).decide_by(Method::Search, &ONE_STATE);
        assert_eq!(finding.answer.map(|found| found.fault.name()), Answer::Found(verdict), "{phases:?}");
    }
}

#[test]
fn every_method_stops_at_the_deadline_even_within_one_state() {
    let trace = farm(3, &[TAKE], GIVE, Buffering::Any);
    let overdue = Budget { deadline: Some(Instant::now()), ..Budget::UNLIMITED };
    for method in [Method::Search, Method::Sat, Method::Swarm] {
        let finding = trace.decide_by(method, &overdue);
        assert_eq!((finding.answer, finding.states), (Answer::NotFound, 0), "{method:?}");
    }
}
