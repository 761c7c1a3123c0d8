use std::collections::BTreeMap;
use std::fs::File;
use std::io::Write;
use std::os::unix::fs::FileExt;

use fastrand::Rng;
use pdes_core::Solo;
use tempfile::NamedTempFile;

use super::index::Index;
use super::stream::{BLOCK_BYTES, Sink};
use super::{Packer, encode, envelope, read};
use crate::program::Writer;
use crate::trace::Sources;
use crate::{
    Collective, CollectiveKind as Kind, Communicator, Error, FileAccess, FileAccessKind, Grid, MAX_TAG, Op, Options,
    Outline, Pattern, Programs, Remote, RemoteKind, Request, SendMode, Sizes, Survey, Trace, Unmodelled,
};

/// Two ranks share each file.
#[derive(Debug)]
struct Numbered;

impl Sources for Numbered {
    fn name(&self, file: u32) -> String {
        format!("é-{file}.tit")
    }

    fn trace_name(&self) -> String {
        "index".into()
    }
}

fn packer<'a>(ranks: u32, outline: Outline, ops: impl Fn(u32) -> Vec<Op<'a>>) -> Packer {
    let mut writer = Writer::default();
    let program = |rank| {
        let (first_line, ops) = (u64::from(rank % 7) + 1, ops(rank));
        writer.start(first_line);
        ops.iter().zip(0..).for_each(|(&op, step)| writer.push(op, first_line + step * 3 / 2));
        let named = |op: &Op| match *op {
            Op::Wait(slot) | Op::Send { request: Request::Slot(slot), .. } => slot + 1,
            _ => 0,
        };
        let slots = ops.iter().map(named).max();
        writer.finish(rank / 2, slots.unwrap_or(0))
    };
    let trace = Trace::new((0..ranks).map(program).collect(), Numbered);
    let loads = (0..ranks).map(|rank| u64::from(rank % 1000) + 1).collect();
    Packer {
        trace,
        loaded: 0..ranks,
        survey: None,
        index: Index { dialect: "tagged".into(), loads, chunks: Vec::new(), outline },
    }
}

/// Three ranks with every operation, at the ends of its ranges, and a full outline.
fn everything() -> Packer {
    let unmodelled = BTreeMap::from([("MPI_Put".into(), Unmodelled { calls: 300, first: "a:2".into() })]);
    let own_tags = BTreeMap::from([(0, 7), (MAX_TAG, 0)]);
    let outline = Outline {
        groups: vec![vec![2, 0]],
        own_tags,
        unmodelled,
        cut_at: Some("b:9".into()),
        core_speed: Some(3e10),
        caveats: vec!["c".into()],
        oversubscribed: Some("d".into()),
        grids: vec![Grid { sizes: vec![1, 3], periodic: vec![true, false] }],
    };
    packer(3, outline, |rank| {
        let (to, any) = ((rank + 1) % 3, Pattern { from: None, tag: None });
        let send = |mode, request| Op::Send { to, tag: MAX_TAG, bytes: u64::MAX, mode, request };
        let mut ops = [0.0, 255.0, 256.0, 0.1, 2f64.powi(53) - 1.0, 2f64.powi(53), f64::MAX].map(Op::Compute).to_vec();
        ops.extend([
            Op::Sleep(1e-6),
            send(SendMode::Standard, Request::Slot(0)),
            send(SendMode::Synchronous, Request::Pooled),
            send(SendMode::Buffered, Request::Blocking),
            send(SendMode::Standard, Request::Slot(3)),
            send(SendMode::Standard, Request::Slot(3)),
            Op::Probe(any),
            Op::Recv { pattern: any, capacity: u64::MAX, request: Request::Slot(1) },
            Op::Recv { pattern: Pattern { from: Some(to), tag: Some(0) }, capacity: 0, request: Request::Pooled },
        ]);
        ops.extend([Op::Test(1), Op::Wait(1), Op::Wait(0), Op::TestAll, Op::WaitAny, Op::WaitAll]);
        let remote = |kind| Remote { kind, target: to, window: u32::MAX, out: u64::MAX, back: 1 };
        ops.extend(RemoteKind::ALL.map(|kind| Op::Remote(remote(kind), Request::Pooled)));
        for (kind, offset, is_local) in [(FileAccessKind::Write, u64::MAX - 9, true), (FileAccessKind::Read, 4, false)]
        {
            ops.push(Op::File(FileAccess { kind, file: u64::MAX, offset, bytes: 9, is_local }, Request::Blocking));
        }
        let (one, on) = (Sizes::Same(8), Communicator::default());
        let call = |kind| Collective { kind, root: 0, send: one, recv: one, element: 8, flops: 2.0, on };
        ops.extend(Kind::ALL.map(|kind| Op::Collective(call(kind), Request::Blocking)));
        let (send, recv) = (Sizes::ByRank(&[1, 2, 3]), Sizes::ByRank(&[0, u64::MAX, 0]));
        ops.push(Op::Collective(Collective { send, recv, ..call(Kind::Alltoallv) }, Request::Pooled));
        if rank != 1 {
            let on = Communicator { group: 1, member: 1 - rank / 2, serial: u32::MAX - 5 };
            let gatherv = Collective { root: 1, recv: Sizes::ByRank(&[4, 5]), on, ..call(Kind::Gatherv) };
            ops.extend([Op::Collective(gatherv, Request::Slot(0)), Op::Wait(0)]);
        }
        ops
    })
}

fn stored(bytes: &[u8]) -> NamedTempFile {
    let mut file = NamedTempFile::new().unwrap();
    file.write_all(bytes).unwrap();
    file
}

fn bytes_of(packer: Packer) -> Vec<u8> {
    let mut bytes = Vec::new();
    assert_eq!(packer.write(&mut bytes).unwrap(), bytes.len() as u64);
    bytes
}

fn survey(file: &NamedTempFile) -> Result<Survey, Error> {
    Survey::take(file.path(), &Options::default(), &Solo)
}

fn load(file: &NamedTempFile) -> Result<Trace, Error> {
    survey(file)?.into_trace(&|_| true)
}

fn assert_same_rank(found: &Trace, expected: &Trace, rank: u32) {
    let [found_ops, expected_ops] = [found, expected].map(|trace| trace.programs[rank as usize].lines());
    assert!(found_ops.eq(expected_ops), "rank {rank}");
    assert_eq!((found.slots(rank), found.locate(rank, 0)), (expected.slots(rank), expected.locate(rank, 0)));
}

fn assert_comes_back(packer: impl Fn() -> Packer) {
    let (file, Packer { trace, index, .. }) = (stored(&bytes_of(packer())), packer());
    let survey = survey(&file).unwrap();
    assert_eq!(*survey.outline(), index.outline);
    assert!((0..survey.ranks()).map(|rank| survey.load(rank)).eq(index.loads));
    let found = survey.into_trace(&|_| true).unwrap();
    (0..trace.ranks()).for_each(|rank| assert_same_rank(&found, &trace, rank));
}

#[test]
fn every_operation_comes_back_with_its_place_and_the_outline() {
    assert_comes_back(everything);
}

#[test]
fn collectives_keep_the_codes_that_files_store() {
    let stored = "barrier bcast reduce allreduce scan exscan gather gatherv scatter scatterv allgather allgatherv \
                  alltoall alltoallv reducescatter";
    assert!(Kind::ALL.map(Kind::name).join(" ").starts_with(stored));
}

#[test]
fn a_million_ranks_and_a_list_longer_than_a_block_come_back() {
    let list: Vec<_> = (0..BLOCK_BYTES as u64).map(|rank| rank % 300).collect();
    let (kind, send, recv, on) = (Kind::Gatherv, Sizes::Same(1), Sizes::ByRank(&list), Communicator::default());
    let call = Op::Collective(Collective { kind, root: 5, send, recv, element: 1, flops: 0.0, on }, Request::Blocking);
    let ops = |rank| if rank == 5 { vec![Op::Sleep(0.5), call, Op::WaitAll] } else { vec![] };
    assert_comes_back(|| packer(list.len() as u32, Outline::default(), ops));
}

#[test]
fn a_process_reads_only_the_chunks_of_its_own_ranks() {
    let ops = |rank| (0..3000).map(|step| Op::Compute(f64::from(step + rank) + 0.5)).collect();
    let (mut bytes, whole) = (bytes_of(packer(24, Outline::default(), ops)), packer(24, Outline::default(), ops).trace);
    let (index, _) = read::read_index(stored(&bytes).as_file(), bytes.len() as u64, &Options::default()).unwrap();
    let mine = |rank| [5, 6, 19].contains(&rank);
    let others: Vec<_> = index.chunks.iter().filter(|chunk| !chunk.ranks.clone().any(mine)).collect();
    assert_eq!((others.len(), index.chunks.len()), (4, 6));
    others.iter().for_each(|chunk| bytes[chunk.extent.bytes.start as usize..chunk.extent.bytes.end as usize].fill(0));
    let file = stored(&bytes);
    let found = survey(&file).unwrap().into_trace(&mine).unwrap();
    for rank in 0..24 {
        if mine(rank) { assert_same_rank(&found, &whole, rank) } else { assert_eq!(found.end(rank), 0) }
    }
    assert!(load(&file).unwrap_err().to_string().contains("damaged in ranks 0 to 3"));
}

fn assert_refused_by_name(file: &NamedTempFile, cause: &str) {
    let message = load(file).unwrap_err().to_string();
    assert!(message.starts_with(&format!("{}: the packed trace ", file.path().display())), "{message}");
    assert!(message.contains(cause), "{message}");
}

#[test]
fn every_change_of_one_byte_is_refused() {
    let bytes = bytes_of(everything());
    let file = stored(&bytes);
    for (at, &byte) in (0..).zip(&bytes) {
        for change in 1..=u8::MAX {
            file.as_file().write_all_at(&[byte ^ change], at).unwrap();
            assert_refused_by_name(&file, "damaged");
        }
        file.as_file().write_all_at(&[byte], at).unwrap();
    }
}

#[test]
fn every_truncation_and_an_appendix_are_refused() {
    let bytes = bytes_of(everything());
    (1..bytes.len()).for_each(|length| assert_refused_by_name(&stored(&bytes[..length]), "cut short"));
    assert!(load(&stored(&[])).is_err());
    assert_refused_by_name(&stored(&[&bytes[..], b"\n"].concat()), "damaged");
    assert_refused_by_name(&stored(&bytes.repeat(2)), "damaged");
}

#[test]
fn a_later_version_is_refused_as_such() {
    let mut bytes = bytes_of(everything());
    bytes[8] = 4;
    assert_refused_by_name(&stored(&bytes), "of version 4, but this release reads versions 1 to 3");
}

#[test]
fn what_could_not_be_read_is_not_written() {
    let refusal = packer(1, Outline::default(), |_| vec![Op::WaitAll, Op::Wait(0)]).write(&mut Vec::new()).unwrap_err();
    assert_eq!(refusal.to_string(), "é-0.tit:2: cannot be packed: a wait or a test has no request");
}

fn mutate(random: &mut Rng, sink: &mut Sink) {
    let column = &mut sink.columns[random.usize(..super::codes::COLUMNS)];
    let at = random.usize(..=column.len());
    let with = match random.u8(..8) {
        0 => vec![],
        1 => [vec![0xff; random.usize(1..11)], vec![random.u8(..16)]].concat(),
        2..5 => vec![random.u8(..)],
        _ => vec![random.u8(..6)],
    };
    column.splice(at..column.len().min(at + usize::from(random.u8(..8) > 0)), with);
}

/// Writes [`everything`] with a change in its columns, under checksums that match.
fn forge(random: &mut Rng, file: &File) {
    let (Packer { trace, mut index, .. }, in_index) = (everything(), random.u8(..4) == 0);
    let mut seal = |mut sink, is_changed| {
        (0..if is_changed { random.u8(1..3) } else { 0 }).for_each(|_| mutate(random, &mut sink));
        sink.finish()
    };
    let (chunk, checksum) = seal(encode::chunk(&trace, &index.outline.groups, 0..3).unwrap(), !in_index);
    index.add_chunk(0..3, chunk.len() as u64, checksum);
    let (blocks, checksum) = seal(index.encode(), in_index);
    let bytes = [envelope::header(), chunk, blocks, envelope::trailer(index.start(), checksum)].concat();
    file.write_all_at(&bytes, 0).and_then(|()| file.set_len(bytes.len() as u64)).unwrap();
}

/// Does with a program what a simulator does, with every index checked.
fn assert_safe_to_replay(trace: &Trace, groups: &[Vec<u32>], rank: u32) {
    let (world, mut pending): (Vec<_>, _) = ((0..trace.ranks()).collect(), vec![false; trace.slots(rank) as usize]);
    let is_amount = |amount: f64| (0.0..=f64::MAX).contains(&amount);
    let fits = |Pattern { from, tag }| from.is_none_or(|peer| world.contains(&peer)) && tag.unwrap_or(0) <= MAX_TAG;
    for (op, _) in trace.programs[rank as usize].lines() {
        let (is_sound, request) = match op {
            Op::Training(_) => unreachable!("no trace has such an operation"),
            Op::Remote(remote, request) => (remote.target < trace.ranks(), Some(request)),
            Op::File(access, request) => (access.offset.checked_add(access.bytes).is_some(), Some(request)),
            Op::Compute(amount) | Op::Sleep(amount) => (is_amount(amount), None),
            Op::Send { to, tag, request, .. } => (fits(Pattern { from: Some(to), tag: Some(tag) }), Some(request)),
            Op::Recv { pattern, request, .. } => (fits(pattern), Some(request)),
            Op::Probe(pattern) => (fits(pattern), None),
            Op::Wait(slot) => (std::mem::take(&mut pending[slot as usize]), None),
            Op::Test(slot) => (pending[slot as usize], None),
            Op::WaitAll | Op::WaitAny | Op::TestAll => (true, None),
            Op::Collective(Collective { root, send, recv, element, flops, on, .. }, request) => {
                let (members, me) =
                    if on.group == 0 { (&world, rank) } else { (&groups[on.group as usize - 1], on.member) };
                let is_whole = |sizes| !matches!(sizes, Sizes::ByRank(list) if list.len() != members.len());
                assert!(members[me as usize] == rank && (root as usize) < members.len(), "{op:?}");
                (is_whole(send) && is_whole(recv) && element > 0 && is_amount(flops), Some(request))
            }
        };
        assert!(is_sound, "{op:?}");
        if let Some(Request::Slot(slot)) = request {
            let is_awaited = trace.programs[rank as usize].lines().any(|(op, _)| op == Op::Wait(slot));
            assert!(!std::mem::replace(&mut pending[slot as usize], is_awaited), "{op:?}");
        }
    }
    assert!(!pending.contains(&true) && trace.locate(rank, trace.end(rank)).contains(':'));
}

#[test]
fn nonsense_under_valid_checksums_is_refused_or_safe() {
    let (mut random, file, mut refusals, mut accepted) = (Rng::with_seed(1), stored(&[]), String::new(), 0);
    for _ in 0..20_000 {
        forge(&mut random, file.as_file());
        match survey(&file).and_then(|survey| Ok((survey.outline().groups.clone(), survey.into_trace(&|_| true)?))) {
            Ok((groups, trace)) => {
                assert!(groups.iter().flatten().all(|&rank| rank < trace.ranks()));
                (0..trace.ranks()).for_each(|rank| assert_safe_to_replay(&trace, &groups, rank));
                accepted += 1;
            }
            Err(error) => refusals += &format!("{error}\n"),
        }
    }
    assert!(accepted > 1000, "{accepted}");
    let causes = "a peer is not,a tag is out,a slot is in use,a slot does not exist,\
                  has no request,has no wait,a group does not exist,not the member,not a set,\
                  a root is out,a list does not fit,sum of a list,no size,not finite,\
                  a send has a wildcard,no known kind,code of an operation,64 bits,32 bits,a load is,left over";
    causes.split(',').for_each(|cause| assert!(refusals.contains(cause), "never refused: {cause}"));
}

#[test]
fn a_trace_that_is_packed_in_parts_comes_back_whole() {
    const RANKS: u32 = 12;
    let folder = tempfile::tempdir().unwrap();
    let line = |rank: u32, step: u32| match (step % 3, (rank + 1) % RANKS, step / 3) {
        (0, next, tag) => format!("{rank} isend {next} {tag} {step}\n"),
        (1, _, tag) => format!("{rank} recv -555 {tag} {step}\n"),
        (_, next, tag) => format!("{rank} wait {rank} {next} {tag}\n"),
    };
    let scripts = Vec::from_iter((0..RANKS).map(|rank| String::from_iter((0..600).map(|step| line(rank, step)))));
    let in_turn = String::from_iter((0..600).flat_map(|step| (0..RANKS).map(move |rank| line(rank, step))));
    let mut files = vec![("single".into(), in_turn.clone().into_bytes())];
    files.push(("compressed".into(), zstd::encode_all(in_turn.as_bytes(), 1).unwrap()));
    files.push(("index".into(), String::from_iter((0..RANKS).map(|rank| format!("{rank}.txt\n"))).into()));
    files.extend((0..RANKS).zip(scripts).map(|(rank, script)| (format!("{rank}.txt"), script.into())));
    files.iter().for_each(|(name, bytes): &(String, Vec<u8>)| std::fs::write(folder.path().join(name), bytes).unwrap());
    let recording = std::path::PathBuf::from(concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/data/packed/recording"));
    for path in ["single", "compressed", "index"].map(|name| folder.path().join(name)).into_iter().chain([recording]) {
        let options = Options::default();
        let spared = Survey::take_within(&path, &options, 0).unwrap();
        let (whole, packer) = (Survey::take(&path, &options, &Solo).unwrap(), Packer::new(spared).unwrap());
        assert_eq!(packer.survey.is_some(), path.is_file(), "{path:?}");
        assert_eq!(packer.index.outline, whole.outline);
        let (found, whole) = (load(&stored(&bytes_of(packer))).unwrap(), whole.into_trace(&|_| true).unwrap());
        (0..whole.ranks()).for_each(|rank| assert_same_rank(&found, &whole, rank));
    }
}
