//! Builds and runs `twin.cpp`, for the tests and for the benchmark.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use simulator::{ModelName, Scenario};
use tempfile::TempDir;

/// The settings that make SimGrid's network that of the model `plain`.
const PLAIN: [&str; 3] = ["--cfg=network/model:CM02", "--cfg=network/crosstraffic:0", "--cfg=network/TCP-gamma:0"];

pub struct Twin(TempDir);

impl Twin {
    /// It needs g++ and SimGrid's headers. `zone` is the platform, in SimGrid's XML.
    pub fn on(zone: &str) -> Twin {
        let twin = Twin(TempDir::new().unwrap());
        let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/simgrid/twin.cpp");
        let mut compiler = Command::new("g++");
        compiler.args(["-std=c++17", "-O2", source, "-lsimgrid", "-o"]).arg(twin.0.path().join("twin"));
        assert!(compiler.status().unwrap().success());
        let head = "<?xml version='1.0'?><!DOCTYPE platform SYSTEM 'https://simgrid.org/simgrid.dtd'>";
        fs::write(twin.platform(), format!("{head}<platform version='4.1'>{zone}</platform>")).unwrap();
        twin
    }

    fn platform(&self) -> PathBuf {
        self.0.path().join("platform.xml")
    }

    /// The same platform and model.
    pub fn scenario(&self) -> Scenario {
        Scenario { model: Some(ModelName::Plain), ..Scenario::on(self.platform().to_str().unwrap()) }
    }

    /// The numbers that it prints.
    pub fn run(&self, example: &str, numbers: &[f64]) -> Vec<f64> {
        let mut twin = Command::new(self.0.path().join("twin"));
        twin.args(PLAIN).arg("--cfg=contexts/stack-size:64").arg(self.platform()).arg(example);
        let output = twin.args(numbers.iter().map(f64::to_string)).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).lines().map(|line| line.parse().unwrap()).collect()
    }
}

/// So many hosts of 1 Gflop/s round a switch, each with a link of 1 GB/s. `more` has further attributes.
pub fn cluster(hosts: u32, more: &str) -> String {
    let last = hosts - 1;
    format!("<cluster id='c' prefix='h' suffix='' radical='0-{last}' speed='1Gf' bw='1GBps' lat='50us' {more}/>")
}
