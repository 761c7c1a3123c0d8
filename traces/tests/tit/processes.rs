//! Any number of processes reads the same operations, lines and errors.

use pdes_core::Processes;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::sync::{Barrier, Mutex};

use traces::{Dialect, Error, Options, Programs, Survey, Trace};

use crate::common::gzip;
use crate::ops;

const RANKS: u32 = 5;

type Channel = (SyncSender<Vec<u8>>, Mutex<Receiver<Vec<u8>>>);

struct Member<'a> {
    index: usize,
    board: &'a Mutex<Vec<Vec<u8>>>,
    barrier: &'a Barrier,
    /// By sender and receiver.
    channels: &'a [Vec<Channel>],
}

impl Processes for Member<'_> {
    fn index(&self) -> usize {
        self.index
    }

    fn machine(&self) -> String {
        unreachable!("only the engine needs this")
    }

    fn hand(&self, process: usize, bytes: &[u8]) {
        self.channels[self.index][process].0.send(bytes.into()).unwrap();
    }

    fn take(&self, process: usize) -> Vec<u8> {
        self.channels[process][self.index].1.lock().unwrap().recv().unwrap()
    }

    fn send(&self, _: usize, _: Vec<u8>) {
        unreachable!("only the engine needs this")
    }

    fn receive(&self, _: &mut Vec<u8>) -> bool {
        unreachable!("only the engine needs this")
    }

    fn drain(&self) {}

    fn count(&self) -> usize {
        self.board.lock().unwrap().len()
    }

    fn all_gather(&self, mine: Vec<u8>) -> Vec<Vec<u8>> {
        self.board.lock().unwrap()[self.index] = mine;
        self.barrier.wait();
        let all = self.board.lock().unwrap().clone();
        self.barrier.wait();
        all
    }
}

fn on_processes<T: Send>(size: usize, work: impl Fn(&dyn Processes) -> T + Sync) -> Vec<T> {
    let (board, barrier, work) = (&Mutex::new(vec![Vec::new(); size]), &Barrier::new(size), &work);
    let row = |_| (0..size).map(|_| sync_channel(0)).map(|(sender, receiver)| (sender, Mutex::new(receiver))).collect();
    let channels = &Vec::from_iter((0..size).map(row));
    std::thread::scope(|scope| {
        let start = |index| scope.spawn(move || work(&Member { index, board, barrier, channels }));
        Vec::from_iter((0..size).map(start)).into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

pub fn surveys(path: &Path, size: usize) -> Vec<Result<Survey, Error>> {
    on_processes(size, |processes| Survey::take(path, &Options::default(), processes))
}

/// Each rank's lines: several pieces' worth, with requests, default types and -333 that cross pieces.
fn scripts() -> Vec<Vec<String>> {
    let mut random = fastrand::Rng::with_seed(3);
    let script = |rank: u32| {
        let mut actions = vec!["init 1".to_owned(), "irecv -333 9 1".into(), "irecv -333 8 1".into()];
        let next = (rank + 1) % RANKS;
        for _ in 0..1500 {
            let (tag, count) = (random.u32(..3), random.u32(..100_000));
            actions.push(format!("compute {}", random.f64()));
            actions.push(format!("isend {next} {tag} {count}"));
            actions.push(match random.u32(..4) {
                0 => format!("wait {rank} {next} {tag}"),
                1 => format!("test {rank} {next} {tag}"),
                2 => format!("allgatherv 1 1 2 3 4 {}", tag + 1),
                _ => "waitall 1".into(),
            });
        }
        actions.extend([format!("send {next} 9 1"), format!("wait -333 {rank} 9"), "finalize".into()]);
        actions.iter().map(|action| format!("{rank} {action}\n")).collect()
    };
    (0..RANKS).map(script).collect()
}

/// Writes one file rank by rank, one interleaved, and an index.
fn write_forms(folder: &Path, scripts: &[Vec<String>]) -> [PathBuf; 3] {
    let mut index = String::new();
    for (rank, script) in scripts.iter().enumerate() {
        fs::write(folder.join(format!("rank{rank}")), script.concat()).unwrap();
        index += &format!("rank{rank}\n");
    }
    let in_turn = (0..scripts[0].len()).flat_map(|line| scripts.iter().map(move |script| script[line].as_str()));
    let forms = [("ordered", scripts.concat().concat()), ("interleaved", in_turn.collect()), ("index", index)];
    forms.map(|(name, text)| {
        fs::write(folder.join(name), text).unwrap();
        folder.join(name)
    })
}

#[test]
fn any_number_of_processes_reads_the_same_operations() {
    let (folder, scripts) = (tempfile::tempdir().unwrap(), scripts());
    let reference = Trace::from_text("t", &scripts.concat().concat()).unwrap();
    for path in write_forms(folder.path(), &scripts) {
        for size in 1..=3 {
            for (index, survey) in surveys(&path, size).into_iter().enumerate() {
                let survey = survey.unwrap();
                assert_eq!(survey.ranks(), RANKS);
                for (rank, script) in (0..).zip(&scripts) {
                    let lines = |word| script.iter().filter(|line| line.contains(word)).count() as u64;
                    assert_eq!(survey.load(rank), lines("send") + lines("recv") + 12 * lines("gather"));
                }
                let mine = |rank| rank as usize % size == index;
                let trace = survey.into_trace(&mine).unwrap();
                for rank in 0..RANKS {
                    let expected = if mine(rank) { ops(&reference, rank) } else { Vec::new() };
                    assert!(ops(&trace, rank) == expected, "{path:?}, rank {rank}, processes of {size}");
                    if let Some((_, cursor)) = trace.ops(rank).last() {
                        assert_eq!(line_at(&trace.locate(rank, cursor)), format!("{rank} wait -333 {rank} 9"));
                    }
                }
            }
        }
    }
}

#[test]
fn processes_that_trade_their_shares_of_a_single_file_do_not_read_it_again() {
    let (folder, scripts) = (tempfile::tempdir().unwrap(), scripts());
    for size in [2, 3, 6] {
        for path in &write_forms(folder.path(), &scripts)[..2] {
            let whole = surveys(path, 1).remove(0).unwrap().into_trace(&|_| true).unwrap();
            on_processes(size, |processes| {
                let survey = Survey::take(path, &Options::default(), processes).unwrap();
                if processes.index() == 0 {
                    fs::remove_file(path).unwrap();
                }
                // Copies of a job need a rank on several processes.
                let index = processes.index();
                let mine = |rank| rank == 2 || rank as usize % size == index;
                let trace = survey.into_trace_among(processes, &mine).unwrap();
                for rank in 0..RANKS {
                    assert!(ops(&trace, rank) == if mine(rank) { ops(&whole, rank) } else { Vec::new() }, "{rank}");
                    assert!(!mine(rank) || trace.lines(rank).eq(whole.lines(rank)), "{path:?}, rank {rank}");
                }
            });
        }
    }
}

fn line_at(place: &str) -> String {
    let (file, line) = place.rsplit_once(':').unwrap();
    let index = line.parse::<usize>().unwrap() - 1;
    fs::read_to_string(file).unwrap().lines().nth(index).unwrap().into()
}

#[test]
fn any_number_of_processes_reports_the_same_error() {
    let folder = tempfile::tempdir().unwrap();
    let last = scripts()[0].len() - 1;
    // Each fault is put in ranks 3 and 4, of which 3 comes first in every form.
    for (line, action, found_by_survey) in [(4000, "jump", true), (last, "barrier", true), (4000, "wait 0 0 77", false)]
    {
        let mut scripts = scripts();
        for rank in [3, 4] {
            scripts[rank][line] = format!("{rank} {action}\n");
        }
        for path in write_forms(folder.path(), &scripts) {
            let errors = (1..=3).flat_map(|size| surveys(&path, size)).map(|survey| {
                assert_eq!(survey.is_err(), found_by_survey);
                survey.and_then(|survey| survey.into_trace(&|rank| rank > 0)).unwrap_err()
            });
            let errors: Vec<_> = errors.collect();
            assert!(errors.iter().all(|error| *error == errors[0]), "{errors:?}");
            let message = errors[0].to_string();
            assert_eq!(line_at(message.split_once(": ").unwrap().0), format!("3 {action}"));
        }
    }
}

#[test]
fn any_number_of_processes_recognises_the_same_dialect() {
    let folder = tempfile::tempdir().unwrap();
    // The lines that tell lie far apart, in different shares of a single file.
    for (first, last, expected) in [
        ("send 0 9 1", "send 0 9 7", Some(Dialect::Tagged)),
        ("send 0 9 1", "send 0 9", Some(Dialect::Untagged)),
        ("send 0 9 1", "waitAll", Some(Dialect::Untagged)),
        ("send 0 9 1", "barrier", None),
        ("isend 3 0 9", "wait 2 3 0", Some(Dialect::Tagged)),
        ("irecv 1 0 9", "wait 2 3 0", Some(Dialect::WaitsFromOne)),
        ("irecv 3 0 9", "wait 2 3 0", Some(Dialect::Converted)),
    ] {
        let mut scripts: Vec<_> = (0..RANKS).map(|rank| vec![format!("{rank} compute 1234567\n"); 6000]).collect();
        (scripts[2][0], scripts[2][5999]) = (format!("2 {first}\n"), format!("2 {last}\n"));
        let compressed = folder.path().join("compressed");
        fs::write(&compressed, gzip(scripts.concat().concat().as_bytes())).unwrap();
        for path in write_forms(folder.path(), &scripts).into_iter().chain([compressed]) {
            for survey in (1..=3).flat_map(|size| surveys(&path, size)) {
                assert_eq!(survey.as_ref().ok().map(Survey::dialect), expected, "{path:?}: {first}, {last}");
                assert!(survey.is_err() || survey.unwrap().into_trace(&|_| true).is_ok());
            }
        }
    }
}
