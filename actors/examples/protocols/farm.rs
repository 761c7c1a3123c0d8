//! A master that hands a task to each worker that asks for one.

use actors::{Input, Layer, Out};
use serde::{Deserialize, Serialize};

/// Actor 0 is the master. It starts all the others.
pub struct Farm {
    pub tasks: u32,
    /// Of each task.
    pub flops: f64,
    pub input_bytes: u64,
    pub result_bytes: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Message {
    Hired,
    /// With the result of the task before, if there was one.
    Ready,
    Task,
}

impl Layer for Farm {
    /// The tasks that the actor has handed out, or done.
    type State = u32;
    type Message = Message;
    type Timer = ();
    type Call = ();

    fn is_dormant(&self, actor: u32) -> bool {
        actor > 0
    }

    fn on(&self, tasks: &mut u32, input: Input<Self>, out: &mut Out<Self>) {
        match input {
            Input::Start if out.me == 0 => (1..out.lps).for_each(|worker| out.start(worker, Message::Hired)),
            Input::Message(master, Message::Hired) => out.send(master, Message::Ready),
            Input::Message(worker, Message::Ready) if *tasks < self.tasks => {
                *tasks += 1;
                out.send_sized(worker, Message::Task, self.input_bytes);
            }
            Input::Message(_, Message::Task) => out.compute((), self.flops),
            Input::Timer(()) => {
                *tasks += 1;
                out.send_sized(0, Message::Ready, self.result_bytes);
            }
            _ => {}
        }
    }
}
