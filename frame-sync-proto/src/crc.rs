//! The CRC-32 of replays and saved games.

/// Goes on from the CRC of the bytes before, which is 0 at the start.
pub(crate) fn crc32(before: u32, bytes: &[u8]) -> u32 {
    if cfg!(target_family = "wasm") {
        return by_bytes(before, bytes);
    }
    let mut hasher = crc32fast::Hasher::new_with_initial(before);
    hasher.update(bytes);
    hasher.finalize()
}

/// With a table of 1 kB. Those of `crc32fast` would add 16 kB to what a browser downloads.
fn by_bytes(before: u32, bytes: &[u8]) -> u32 {
    static TABLE: [u32; 256] = {
        let (mut table, mut bit) = ([0; 256], 0);
        while bit < 256 * 8 {
            let crc = if bit % 8 == 0 {
                bit as u32 / 8
            } else {
                table[bit / 8]
            };
            table[bit / 8] = (crc >> 1) ^ (0xedb8_8320 * (crc & 1));
            bit += 1;
        }
        table
    };
    let step = |crc: u32, byte: &u8| (crc >> 8) ^ TABLE[usize::from(crc as u8 ^ byte)];
    !bytes.iter().fold(!before, step)
}

#[cfg(test)]
proptest::proptest! {
    #![proptest_config(proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        ..Default::default()
    })]

    #[test]
    fn a_browser_comes_to_the_same(before: u32, bytes: Vec<u8>) {
        assert_eq!(by_bytes(before, &bytes), crc32(before, &bytes));
    }
}
