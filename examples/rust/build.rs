//! Compiles matmul.tile into a static library. TILE_TARGETS chooses its targets.

use std::{env, fs, process::Command};

fn run(command: &mut Command) {
    match command.status() {
        Ok(status) => assert!(status.success(), "{command:?} failed"),
        Err(error) => panic!("cannot run {command:?}: {error}"),
    }
}

fn main() {
    let out = env::var("OUT_DIR").unwrap();
    let targets = env::var("TILE_TARGETS").unwrap_or_else(|_| "sm_90a,cpu".into());
    let (object, depfile) = (format!("{out}/matmul.o"), format!("{out}/matmul.d"));
    run(Command::new("tilec")
        .args(["matmul.tile", "--target", &targets])
        .args(["-o", &object, "--depfile", &depfile]));
    run(Command::new("ar").args(["crs", &format!("{out}/libkernels.a"), &object]));

    println!("cargo:rustc-link-search=native={out}");
    println!("cargo:rustc-link-lib=static=kernels");
    println!("cargo:rerun-if-env-changed=TILE_TARGETS");
    // Each input stands on an indented line of its own.
    for line in fs::read_to_string(depfile).unwrap().lines() {
        if let Some(path) = line.strip_prefix("  ") {
            let path = path.trim_end_matches(" \\").replace('\\', "");
            println!("cargo:rerun-if-changed={}", path.replace("$$", "$"));
        }
    }
}
