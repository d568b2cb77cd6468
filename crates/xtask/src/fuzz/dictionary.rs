//! The fragments that libFuzzer splices into each target's inputs. In the lists, spaces separate them.

use super::Target;

const SOURCE_WORDS: &str = "and break do else elseif end for function global * goto if in local nil not or repeat return then until \
    while <const> <close> :: ... .. == // << ( ) { } [ ] [[ ]] [=[ -- \" ' \\ \\u{ \\x \\z 0x 1e , ; = \n \r _ENV ::a:: \
    ? : ?. ?? -> | || && ! != += ..= ~= ~>> const continue LL ULL i _ [1]= [k]= x= nil,";

const C_WORDS: &str = "struct union enum typedef const static unsigned long char double void bool complex sizeof _Alignas \
    __attribute__((packed)) __attribute__((aligned(8))) __attribute__((vector_size(8))) node ( ) { } [ ] [?] [0] * & , ; : \
    ? = << - / % ... $ 0 1 64 2147483647 0xffffffffffffffff ' \" \\ /* # \n";

const PATTERN_WORDS: &str = "% %a %d %s %W %b %f %1 %2 %0 ( ) () [ [^ ] - * + ? ^ $ . a l \0";

const FORMAT_WORDS: &str = "% - + # 0 . 9 99 100 %d %i %u %c %x %X %o %e %f %F %g %a %A %q %s l * \0 \
    < > = ! b B h H L j J T i I f d n s z x X c 1 3 8 16 17 2147483647 %E %O *t \
    e E p P 0x 0b \t 00000000 99999999 inf nan";

/// The dictionary's file: a line for each fragment, in quotes, with every byte as a hexadecimal escape.
pub fn of(target: Target) -> String {
    let line =
        |word: &Vec<u8>| format!("\"{}\"\n", String::from_iter(word.iter().map(|byte| format!("\\x{byte:02x}"))));
    words(target).iter().map(line).collect()
}

fn words(target: Target) -> Vec<Vec<u8>> {
    let split = |list: &'static str| list.split(' ').map(Vec::from);
    let also_spaced = |list| split(list).flat_map(|word| [[b" ", &word[..], b" "].concat(), word]).collect();
    match target {
        Target::Source => also_spaced(SOURCE_WORDS),
        Target::Declarations => also_spaced(C_WORDS),
        Target::Patterns => split(PATTERN_WORDS).collect(),
        Target::Formats => split(FORMAT_WORDS).collect(),
        // The edges of the encodings of sizes.
        Target::Chunks => {
            [&b"\0"[..], b"\x80", b"\x81", b"\xff", b"\x7f\x7f\x7f\x7f", b"\x07\x7f\x7f\x7f\xff"].map(Vec::from).into()
        }
        // Each tag, long lengths, and deep nesting.
        Target::Buffer => {
            let long = [&b"\xe0\x01"[..], b"\xff\xff\xff\xff\x7f", b"\xff\xff\xff\xff\xff", &[0x0c, 2].repeat(30)]
                .map(Vec::from);
            (0..=0x22).map(|tag| vec![tag]).chain(long).collect()
        }
    }
}
