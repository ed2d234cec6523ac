//! Every operation of every backend, judged lane by lane by [`One`].

use super::*;

fn lanes<V: Vector>(vector: V) -> Vec<u32> {
    let mut lanes = vec![0; V::LANES];
    vector.store(&mut lanes);
    lanes
}

fn results<V: Register>(a: V, b: V, bits: u32) -> Vec<V> {
    let (counts, [x, y]) = ((b & 63).min(a.splat(32)), [a, b].map(|v| (v >> 1 | 1).to_float()));
    let mut results = vec![a + b, a - b, a * b, a & b, a | b, a ^ b, a + bits, a.min(b), a.max(b)];
    results.extend([a << bits, a >> bits, a.shr_signed(bits), a.rotate_left(bits), a.swap_bytes()]);
    results.extend([a.shl_each(counts), a.shr_each(counts), a.if_at_most(b, a + 1, b + 2)]);
    results.extend([x, x.float_add(y), x.float_mul(y), x.float_div(y)]);
    results
}

fn check_operations<V: Register>(zero: V, rng: &mut fastrand::Rng) {
    let mut word = || [0, 1, 1 << 31, u32::MAX, rng.u32(..), rng.u32(..)][rng.usize(..6)];
    let [a, b, table]: [[u32; 16]; 3] = [(); 3].map(|()| [(); 16].map(|()| word()));
    let (left, right, bits) = (zero.load(&a), zero.load(&b), rng.u32(..32));
    for lane in 0..V::LANES {
        let got = results(left, right, bits).into_iter().map(|vector| One(lanes(vector)[lane]));
        assert_eq!(got.collect::<Vec<_>>(), results(One(a[lane]), One(b[lane]), bits));
        assert_eq!(left.lanes_at_most(right) >> lane & 1 == 1, a[lane] <= b[lane]);
        assert_eq!(Some(&lanes(left.lowest())[lane]), a[..V::LANES].iter().min());
        assert_eq!(
            lanes(left.look_up(&table))[lane],
            table[a[lane] as usize % (1 << V::LOOK_UP_BITS)]
        );
    }
}

fn check_blocks<V: Vector>(zero: V, rng: &mut fastrand::Rng) {
    let keys: Vec<Vec<u8>> =
        (0..V::LANES).map(|_| (0..rng.usize(..80)).map(|_| rng.u8(1..)).collect()).collect();
    let offset = 4 * rng.usize(..20);
    let mut words = [zero; 8];
    zero.load_block(&keys.iter().map(Vec::as_slice).collect::<Vec<_>>(), offset, &mut words);
    for (lane, key) in keys.iter().enumerate() {
        let bytes = words.iter().flat_map(|&word| lanes(word)[lane].to_le_bytes());
        assert!(bytes.eq((offset..offset + BLOCK).map(|at| key.get(at).copied().unwrap_or(0))));
    }
}

#[test]
fn every_backend_equals_plain_integers() {
    let mut rng = fastrand::Rng::with_seed(1);
    for backend in Backend::available() {
        for _ in 0..300 {
            with_vector!(backend, |zero| {
                check_operations(zero, &mut rng);
                check_blocks(zero.group(), &mut rng);
            });
        }
    }
}

#[test]
fn counting_below_equals_a_search() {
    let mut rng = fastrand::Rng::with_seed(2);
    for _ in 0..300 {
        let mut sorted = [(); 16].map(|()| rng.u32(..8) << 29);
        sorted.sort_unstable();
        let bound = (rng.u32(..8) << 29) + rng.u32(..2);
        assert_eq!(count_below(&sorted, bound), sorted.partition_point(|&number| number < bound));
    }
}

#[test]
#[cfg(target_arch = "aarch64")]
fn neon_is_the_batch_path_on_arm() {
    assert_eq!(Backend::current(), Backend(Isa::Neon));
}
