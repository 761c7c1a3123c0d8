//! Loads what a switch's step will need. On a large machine nearly all of it has left the cache.

use pdes_core::state::{MapKey, Memory};
use topologies::Heading;

use super::port::key_of_input;
use super::records::{Input, Outgoing, Record, Source, Stall, SwitchState, Waiting};
use super::source::key_of_source;
use super::train::{Event, TO_HOST, Train};

impl SwitchState {
    /// Each of the three rounds follows the pointers that the one before has loaded.
    #[inline(always)]
    pub fn prefetch(&self, round: u8, memory: &Memory, event: &Event) {
        match *event {
            Event::Arrive(ref train) => {
                if train.packets < train.name.packets && train.likely_port & TO_HOST != 0 {
                    self.assembly.prefetch(round, memory, train.name);
                }
                self.prefetch_port(round, memory, (train.likely_port & !TO_HOST).into(), Some(train));
            }
            Event::PortFree { port } => self.prefetch_port(round, memory, port, None),
            Event::Pause { port, .. } => {
                self.prefetch_record::<Stall>(round, memory, [0, port, 0]);
                self.prefetch_port(round, memory, port, None);
            }
            Event::Send(Train { heading: Heading { from: terminal, .. }, .. }) | Event::SourceFree { terminal } => {
                if round == 0 {
                    memory.prefetch_free_lists();
                    return self.records.prefetch::<Source>(memory, key_of_source(terminal));
                }
                let Some(source) = self.records.get::<Source>(memory, key_of_source(terminal)) else { return };
                if round == 1 {
                    memory.prefetch_whole(source);
                } else if let Some(message) = memory[source].messages.first() {
                    memory.prefetch_whole(message);
                }
                if round == 1 && matches!(event, Event::Send(_)) {
                    memory.prefetch_next_block::<Outgoing>();
                }
            }
            _ => {}
        }
    }

    #[inline(always)]
    fn prefetch_record<R: Record>(&self, round: u8, memory: &Memory, key: MapKey) {
        match round {
            0 => self.records.prefetch::<R>(memory, key),
            1 => self.records.get::<R>(memory, key).into_iter().for_each(|at| memory.prefetch(at)),
            _ => {}
        }
    }

    /// For a train that `arrives`, or else for those that wait.
    #[inline(always)]
    fn prefetch_port(&self, round: u8, memory: &Memory, port: u32, arrives: Option<&Train>) {
        if port >= self.ports.len() {
            return;
        } else if round == 0 {
            return memory.prefetch_whole(self.ports.at(port));
        }
        let Some(lane) = memory[self.ports.at(port)].lanes.non_null() else { return };
        let input = arrives.map(|train| key_of_input(train, train.heading.channel));
        if round == 1 {
            memory.prefetch(lane);
            memory.prefetch_free_lists();
            input.inspect(|&key| self.records.prefetch::<Input>(memory, key));
        } else if let Some(key) = input {
            self.records.get::<Input>(memory, key).inspect(|&input| memory.prefetch(input));
            memory[lane].trains.last().inspect(|&last| memory.prefetch_whole(last));
            memory.prefetch_next_block::<Waiting>();
        } else {
            memory[lane].trains.first().inspect(|&first| memory.prefetch_whole(first));
        }
    }
}
