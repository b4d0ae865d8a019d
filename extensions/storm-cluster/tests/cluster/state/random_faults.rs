//! Seeded mixtures of every fault. `SEEDS` tries more of them.

use fastrand::Rng;

use super::*;

fn strike(cluster: &mut SimulatedCluster, job: &Job, workers: usize, dice: &mut Rng) {
    let worker = dice.usize(..workers);
    let pause =
        |dice: &mut Rng| ms([dice.u64(..5), dice.u64(..100), dice.u64(..20_000)][dice.usize(..3)]);
    match dice.u8(..10) {
        0..5 => {
            let share = [0.0, 0.0, 0.5, 1.0][dice.usize(..4)];
            let mut victims: Vec<_> =
                (0..workers).filter(|&it| it == worker || dice.f64() < share).collect();
            for &victim in &victims {
                cluster.crash(victim);
                cluster.advance(ms(dice.u64(..3)));
            }
            dice.shuffle(&mut victims);
            for victim in victims {
                cluster.advance(pause(dice));
                cluster.restart(victim);
            }
        }
        5 => cluster.reset_connections(),
        6 => {
            cluster.isolate(worker);
            cluster.advance(pause(dice));
            cluster.heal();
        }
        7 => job.store.go_away_for(pause(dice)),
        8 => cluster.delay_packets(ms(dice.u64(..10))),
        _ => drop(cluster.rebalance(worker, "tally", dice.usize(1..=2))),
    }
}

#[test]
fn state_output_and_letters_are_exact_through_any_faults_and_numbers_of_workers() {
    let seeds = std::env::var("SEEDS").map_or(30, |seeds| seeds.parse().unwrap());
    for seed in 0..seeds {
        let (dice, case) = (&mut Rng::with_seed(seed), format!("seed {seed}"));
        let job = Job { poison: dice.bool().then(|| dice.u64(..400)), ..Job::default() };
        job.store.fail_at_random(seed, [0.0, 0.2][dice.usize(..2)]);
        for runs_to_come in (0..dice.u8(1..4)).rev() {
            let workers = [1, 2, 2, 3, 3, 4, 8][dice.usize(..7)];
            let mut cluster = job.start(dice.u64(..), workers, dice.usize(1..4));
            let is_ending =
                |it: &SimulatedCluster| (0..workers).any(|worker| has_ended(it, worker));
            for _ in 0..dice.u8(1..7) {
                cluster.advance(ms([dice.u64(..15), dice.u64(..150)][dice.usize(..2)]));
                if !is_ending(&cluster) {
                    strike(&mut cluster, &job, workers, dice);
                }
            }
            if runs_to_come == 0 {
                see_through(&job, &cluster, workers, &case);
            }
        }
    }
}
