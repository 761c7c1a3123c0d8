//! SimGrid platforms whose hosts differ and whose routes are listed.

use crate::support::{OVERHEAD, Run, assert_time, on_all_ranks, parallel_layouts, source};

const UNLIKE: &str = "<platform version='4.1'><zone id='z' routing='Full'>
    <host id='slow' speed='1Gf'/> <host id='fast' speed='4Gf' core='2'/> <host id='island' speed='1Gf'/>
    <link id='cable' bandwidth='1GBps' latency='5us'/>
    <link id='memory' bandwidth='4GBps' latency='1us' sharing_policy='FATPIPE'/>
    <route src='slow' dst='fast'><link_ctn id='cable'/></route>
    <route src='fast' dst='fast'><link_ctn id='memory'/></route>
    </zone></platform>";

#[test]
fn ranks_compute_on_the_cores_of_their_own_host() {
    let trace = on_all_ranks(5, &["compute 1e6"]);
    for (rank, seconds) in [(0, 2e-3), (4, 0.375e-3)] {
        assert_time(Run::replay(&trace, UNLIKE).hostfile("slow:2\nfast:3").time_of_rank(rank), seconds);
    }
}

#[test]
fn a_fat_pipe_from_a_host_to_itself_is_its_shared_memory() {
    for (model, overheads) in [("plain", 0.0), ("hpc --network flow", 0.0), ("hpc", 2.0 * OVERHEAD)] {
        let replay = Run::replay("0 send 1 0 984; 1 recv 0 0 984", UNLIKE).with("--model").with(model);
        assert_time(replay.hostfile("fast").time(), 1.25e-6 + overheads);
        assert_time(replay.hostfile("slow").time(), 1e-7 + overheads);
    }
}

#[test]
fn stars_must_be_joined_in_both_directions() {
    let run = |last: &str| {
        let link = |id: &str| format!("<link id='{id}' bandwidth='1GBps' latency='1us'/>");
        let star = |at| {
            let (links, spoke) = (link(&format!("l{at}")), format!("<host_link id='h{at}' up='l{at}' down='l{at}'/>"));
            format!(
                "<zone id='z{at}' routing='Cluster'><router id='r{at}'/><host id='h{at}' speed='1Gf'/>{links}{spoke}</zone>"
            )
        };
        let route = |from, to, keys: &str| {
            format!(
                "<zoneRoute src='z{from}' dst='z{to}' gw_src='r{from}' gw_dst='r{to}' {keys}><link_ctn id='l'/></zoneRoute>"
            )
        };
        let inside = [[0, 1, 2].map(star).concat(), link("l"), route(0, 1, ""), route(1, 2, last)].concat();
        let platform = format!("<platform version='4.1'><zone id='all' routing='Floyd'>{inside}</zone></platform>");
        Run::of("--workload ring --ranks 3 --platform stars.xml").file("stars.xml", platform)
    };
    run("").summary();
    run("symmetrical='NO'").assert_refused("no route from `h2`");
}

#[test]
fn hosts_with_ranks_and_no_route_are_named() {
    Run::replay(&on_all_ranks(3, &["barrier"]), UNLIKE).assert_refused("no route from `slow` to `island`");
}

#[test]
fn hosts_with_only_coordinates_pay_for_the_distance() {
    let platform = "<platform version='4'><AS id='z' routing='Vivaldi'>
        <host id='a' speed='1Gf' coordinates='0 0 0'/> <host id='b' speed='1Gf' coordinates='3 4 1'/></AS></platform>";
    assert_time(Run::replay("0 send 1 0 1e6; 1 recv 0 0 1e6", platform).with("--model plain").time(), 6e-3);
}

#[test]
fn every_layout_gives_the_same_result() {
    let data = source("tests/data/simgrid");
    let replay = Run::of_files(&data.join("traces/torus-permutation-24.tit"), &data.join("platforms/sites.xml"));
    replay.assert_same(&["digest"], parallel_layouts());
}
