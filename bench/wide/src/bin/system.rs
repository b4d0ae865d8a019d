//! Runs the cases that use the system's allocator.

fn main() -> anyhow::Result<()> {
    storm_bench_wide::main()
}
