//! One-sided communication. Several functions have the same event, so their names say what it means.

use super::super::library::OneSided;
use super::{Lines, On};
use crate::error::{Cause, cause};
use crate::recording::translation::runs;

/// The numbers of windows lie above those of communicators.
const FIRST_WINDOW: u64 = 1 << 33;
const ALL_TARGETS: u32 = u32::MAX;

impl Lines<'_, '_, '_> {
    /// `action` is that of the function's [role](super::Role::Window).
    pub(super) fn one_sided(&mut self, action: &str, id: u32, event: OneSided) -> Result<(), Cause> {
        let window = FIRST_WINDOW + u64::from(id);
        let communicator = self.definitions.windows.get(&id).ok_or_else(|| cause!("window {id} is not defined"))?;
        let on @ On { number, peers, .. } = self.on(*communicator)?;
        match (event, action) {
            (OneSided::Collective, "create" | "create_dynamic") => {
                self.script.make_window(number, window, &runs(peers), action == "create_dynamic");
                self.has_window = true;
            }
            (OneSided::Collective, "free") => self.script.barrier(window),
            (OneSided::Collective, "fence") => self.script.line(format_args!("fence {window}")),
            // A test that fails synchronises nothing.
            (OneSided::Signal { group, level: 1.. }, "post" | "start" | "complete" | "winwait") => {
                let peers =
                    self.definitions.groups.get(&group).ok_or_else(|| cause!("group {group} is not defined"))?;
                self.script.signal(action, window, &peers.members);
            }
            (OneSided::Lock { target: ALL_TARGETS, .. }, _) => self.script.lock(window, "*", false),
            (OneSided::Lock { target, is_exclusive }, _) => self.script.lock(window, on.rank_of(target)?, is_exclusive),
            (OneSided::Unlock { target: ALL_TARGETS }, _) => self.script.line(format_args!("unlock {window} *")),
            (OneSided::Unlock { target }, _) => {
                self.script.line(format_args!("unlock {window} {}", on.rank_of(target)?))
            }
            (OneSided::Access { target, out, back, access }, _) if (target as i32) >= 0 => {
                let target = on.rank_of(target)?;
                match (out, back) {
                    (_, 0) => self.script.line(format_args!("put {window} {target} {out}")),
                    (0, _) => self.script.line(format_args!("get {window} {target} {back}")),
                    _ => self.script.line(format_args!("accumulate {window} {target} {out} {back}")),
                }
                self.accesses.insert((id, access), target);
            }
            // Other functions than a flush or a wait have a line that ends their accesses.
            (OneSided::Done { access }, _) => {
                if let Some(target) = self.accesses.remove(&(id, access)).filter(|_| action == "flush") {
                    self.script.line(format_args!("flush {window} {target}"));
                }
            }
            _ => {}
        }
        Ok(())
    }
}
