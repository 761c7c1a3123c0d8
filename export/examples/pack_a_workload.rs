//! Writes a synthetic workload as a trace and packs that, both in the folder of the first argument.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let Some(folder) = std::env::args_os().nth(1).map(std::path::PathBuf::from) else {
        println!("give a folder to write into");
        return Ok(());
    };
    let text = folder.join("halo.tit");
    export::save_workload(&traces::Workload::new("halo3d", 64)?, &text)?;
    let packed = export::pack(&text, &folder.join("halo.packed"), &simulator::Reading::default())?;
    println!("{} ranks in {} bytes", packed.ranks, packed.bytes);
    Ok(())
}
