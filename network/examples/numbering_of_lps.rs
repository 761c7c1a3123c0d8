//! Numbers the LPs of a cluster, for the flow model and for a network with three LPs in each block.

use network::{FlowModel, Lps, Network};
use topologies::Mapping;

const CLUSTER: &str = r#"<platform version="4.1">
    <cluster id="c" prefix="n" suffix="" radical="1-63" speed="1Gf" bw="1GBps" lat="1us"/>
</platform>"#;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (platform, mapping) = (topologies::parse_xml("flat.xml", CLUSTER)?, Mapping::from_hosts(vec![0, 62]));
    let blocks = platform.network.blocks();

    // Only the two hosts with ranks have an LP.
    let lps = Lps::new(&platform, &mapping, |block| FlowModel.lps_in(&platform, block));
    assert_eq!(lps.count(), blocks + 2);

    let lps = Lps::new(&platform, &mapping, |_| 3);
    assert_eq!(lps.count(), 3 * blocks + 2);
    assert!((0..blocks).all(|block| lps.block_at(lps.of_block(block) + 2) == block));
    Ok(())
}
