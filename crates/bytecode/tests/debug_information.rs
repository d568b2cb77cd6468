//! Line tables and the short names of chunks.

use gibbous_bytecode::{Dialect, LineTableBuilder, Prototype, chunk_id};
use proptest::prelude::*;

#[test]
fn chunk_ids_fit_in_sixty_bytes() {
    let id = |source: &str| String::from_utf8(chunk_id(source.as_bytes(), Dialect::Lua54)).unwrap();
    let x = |count| "x".repeat(count);
    assert_eq!(id(&format!("={}", x(70))), x(59));
    assert_eq!(id(&format!("@{}", x(59))), x(59));
    assert_eq!(id(&format!("@{}.lua", x(56))), format!("...{}.lua", x(52)));
    assert_eq!(id(&x(44)), format!("[string \"{}\"]", x(44)));
    assert_eq!(id(&x(45)), format!("[string \"{}...\"]", x(45)));
    assert_eq!(id("first\nsecond"), "[string \"first...\"]");
    assert_eq!(id(""), "[string \"\"]");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(54), ..Default::default() })]

    /// `None` takes back the last line.
    #[test]
    fn a_line_table_is_a_list_of_lines(steps in prop::collection::vec(prop::option::weighted(0.9, prop_oneof![60 => 1..100u32, 1 => 1..999u32]), 0..600)) {
        let (mut builder, mut model) = (LineTableBuilder::new(7), Vec::new());
        for step in steps {
            match step {
                Some(line) => (builder.push(line), model.push(line)),
                None => (builder.pop(), _ = model.pop()),
            };
        }
        let prototype = Prototype { line_defined: 7, lines: builder.finish(), ..Prototype::default() };
        prop_assert_eq!(&(0..).map_while(|pc| prototype.line_at(pc)).collect::<Vec<_>>(), &model);
        prop_assert_eq!(prototype.instruction_lines().collect::<Vec<_>>(), model);
    }
}
