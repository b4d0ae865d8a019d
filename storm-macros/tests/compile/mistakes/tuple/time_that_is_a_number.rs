use storm_macros::tuple;

#[tuple]
struct Click {
    #[time]
    at: u64,
}

fn main() {}
