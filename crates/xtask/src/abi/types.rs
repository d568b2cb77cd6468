//! Random C types, the checks of their layouts, and the code that writes and reads each scalar in them.

use super::Program;
use fastrand::Rng;

/// More scalars in a type would only make the programs longer.
const MOST_LEAVES: usize = 12;

#[derive(Clone, Copy, PartialEq)]
pub enum Scalar {
    Bool,
    /// Its bits.
    Integer(u32),
    Enum,
    Float,
    Pointer,
    Complex,
    /// Its lanes.
    Vector(usize),
}

/// A scalar within a value, and the path to it, which C and Lua spell alike.
#[derive(Clone)]
pub struct Leaf {
    path: String,
    scalar: Scalar,
    type_name: String,
}

#[derive(Clone)]
pub struct Type {
    pub name: String,
    /// None for a struct or a union.
    pub scalar: Option<Scalar>,
    /// Of a union, just those of one member.
    pub leaves: Vec<Leaf>,
}

/// The same statements in the two languages.
#[derive(Default)]
pub struct Code {
    pub c: String,
    pub lua: String,
}

impl Code {
    pub fn add(&mut self, c: impl AsRef<str>, lua: impl AsRef<str>) {
        self.c += &format!("  {}\n", c.as_ref());
        self.lua += &format!("  {}\n", lua.as_ref());
    }
}

impl Type {
    pub fn scalar(name: &str, scalar: Scalar) -> Type {
        let leaves = vec![Leaf { path: String::new(), scalar, type_name: name.into() }];
        Type { name: name.into(), scalar: Some(scalar), leaves }
    }

    /// Declares `variable`, and gives each of its scalars a value that depends on the integer `source`.
    pub fn fill(&self, random: &mut Rng, code: &mut Code, variable: &str, source: &str) {
        let (name, start) =
            (&self.name, if self.scalar.is_some() { "nil".into() } else { format!("new('{}')", self.name) });
        code.add(
            format!("{name} {variable}; memset(&{variable}, 0, sizeof {variable});"),
            format!("local {variable} = {start}"),
        );
        for Leaf { path, scalar, type_name } in &self.leaves {
            let mut integer = || format!("({source} * {:#x} + {})", random.u64(1 << 40..1 << 63) | 1, random.u8(..));
            let mut floats =
                |count| (0..count).map(|_| format!("({} >> 20 & 1023) / 4.0", integer())).collect::<Vec<_>>();
            let twice = |value: String| (value.clone(), value);
            let (c, lua) = match *scalar {
                Scalar::Float => twice(floats(1).concat()),
                Scalar::Complex => {
                    let parts = floats(2).join(", ");
                    (format!("__builtin_complex({parts})"), format!("new('{type_name}', {parts})"))
                }
                Scalar::Vector(lanes) => {
                    let lanes = floats(lanes).join(", ");
                    (format!("({type_name}){{ {lanes} }}"), format!("new('{type_name}', {lanes})"))
                }
                Scalar::Bool => {
                    let value = integer();
                    (format!("{value} & 4"), format!("{value} & 4 ~= 0"))
                }
                Scalar::Pointer => {
                    let value = integer();
                    (format!("({type_name}){value}"), format!("cast('{type_name}', {value})"))
                }
                Scalar::Integer(_) | Scalar::Enum => twice(integer()),
            };
            code.add(format!("{variable}{path} = {c};"), format!("{variable}{path} = {lua}"));
        }
    }

    /// Folds each scalar of a value into `h`.
    pub fn hash(&self, code: &mut Code, [c_value, lua_value]: [&str; 2]) {
        for Leaf { path, scalar, .. } in &self.leaves {
            let (c, lua) = (format!("{c_value}{path}"), format!("{lua_value}{path}"));
            let float = |c, lua| (format!("(int64_t)({c} * 4.0)"), format!("math.tointeger({lua} * 4)"));
            let terms = match *scalar {
                Scalar::Bool => vec![(c, format!("({lua} and 1 or 0)"))],
                Scalar::Integer(_) => vec![(c, lua)],
                Scalar::Enum => vec![(c, format!("tonumber(cast('int64_t', {lua}))"))],
                Scalar::Pointer => vec![(c, format!("tonumber(cast('intptr_t', {lua}))"))],
                Scalar::Float => vec![float(c, lua)],
                Scalar::Complex => vec![
                    float(format!("__real__ {c}"), format!("{lua}.re")),
                    float(format!("__imag__ {c}"), format!("{lua}.im")),
                ],
                Scalar::Vector(lanes) => {
                    (0..lanes).map(|lane| float(format!("{c}[{lane}]"), format!("{lua}[{lane}]"))).collect()
                }
            };
            terms
                .iter()
                .for_each(|(c, lua)| code.add(format!("h = h * 31 + (uint64_t){c};"), format!("h = h * 31 + {lua}")));
        }
    }
}

const PRELUDE: &str = "\
typedef enum { SMALL = 3 } plain_enum;
typedef enum { BELOW = -1 } signed_enum;
typedef enum { FAR = 1ll << 40 } wide_enum;
typedef enum __attribute__((packed)) { BYTE = 200 } packed_enum;
typedef float float2 __attribute__((vector_size(8)));
typedef float float4 __attribute__((vector_size(16)));
typedef double double2 __attribute__((vector_size(16)));
typedef int int4 __attribute__((vector_size(16)));
typedef int64_t loose_long __attribute__((aligned(2)));
";

/// The common ones come first.
const SCALARS: [(&str, Scalar); 27] = [
    ("bool", Scalar::Bool),
    ("char", Scalar::Integer(8)),
    ("unsigned char", Scalar::Integer(8)),
    ("short", Scalar::Integer(16)),
    ("uint16_t", Scalar::Integer(16)),
    ("int", Scalar::Integer(32)),
    ("unsigned", Scalar::Integer(32)),
    ("long", Scalar::Integer(64)),
    ("unsigned long long", Scalar::Integer(64)),
    ("float", Scalar::Float),
    ("float", Scalar::Float),
    ("double", Scalar::Float),
    ("double", Scalar::Float),
    ("void *", Scalar::Pointer),
    ("const char *", Scalar::Pointer),
    ("plain_enum", Scalar::Enum),
    ("signed_enum", Scalar::Enum),
    ("wide_enum", Scalar::Enum),
    ("packed_enum", Scalar::Enum),
    ("loose_long", Scalar::Integer(64)),
    ("long double", Scalar::Float),
    ("float _Complex", Scalar::Complex),
    ("double _Complex", Scalar::Complex),
    ("float2", Scalar::Vector(2)),
    ("float4", Scalar::Vector(4)),
    ("double2", Scalar::Vector(2)),
    ("int4", Scalar::Vector(4)),
];
const INTEGERS: usize = 9;
const COMMON: usize = 15;

pub fn any_scalar(random: &mut Rng) -> Type {
    let choices = if random.u8(..5) == 0 { SCALARS.len() } else { COMMON };
    let (name, scalar) = SCALARS[random.usize(..choices)];
    Type::scalar(name, scalar)
}

/// For a third of the types: a scalar that is no integer, or a small type that was made earlier.
fn any_theme(random: &mut Rng, earlier: &[Type]) -> Option<Type> {
    let is_floating = |scalar| matches!(scalar, Scalar::Float | Scalar::Complex | Scalar::Vector(_));
    let scalars = SCALARS.into_iter().map(|(name, scalar)| Type::scalar(name, scalar));
    let suits = |own: &Type| own.leaves.len() <= 2 && own.leaves.iter().all(|leaf| is_floating(leaf.scalar));
    let themes = Vec::from_iter(scalars.chain(earlier.iter().cloned()).filter(suits));
    if random.u8(..3) == 0 { random.choice(themes) } else { None }
}

struct Generator<'a> {
    random: &'a mut Rng,
    earlier: &'a [Type],
    /// The type that most members have. Arm passes a few floats or vectors of one kind in registers, however they nest.
    theme: Option<Type>,
    /// The fields of the type being made, and whether each is a bit field.
    fields: Vec<(String, bool)>,
}

impl Generator<'_> {
    fn attributes(&mut self, odds: u8) -> String {
        match self.random.u8(..odds) {
            0 | 1 => " __attribute__((packed))".into(),
            2 => format!(" __attribute__((aligned({})))", 1 << self.random.u8(..6)),
            3 => format!(" __attribute__((packed, aligned({})))", 1 << self.random.u8(..4)),
            _ => String::new(),
        }
    }

    fn bit_field(&mut self, name: &str) -> (String, Vec<Leaf>) {
        let (type_name, scalar) = SCALARS[self.random.usize(..INTEGERS)];
        let most = if let Scalar::Integer(bits) = scalar { bits } else { 1 };
        let least = u32::from(!name.is_empty() || self.random.bool());
        let width = if least == 0 { 0 } else { self.random.u32(1..=most) };
        let leaf = Leaf { path: format!(".{name}"), scalar, type_name: type_name.into() };
        (format!("{type_name} {name} : {width}{};", self.attributes(40)), vec![leaf])
    }

    fn member(&mut self, depth: u8) -> (String, Vec<Leaf>) {
        let (name, choice) = (format!("f{}", self.fields.len()), self.random.u8(..20));
        if choice == 0 && depth < 2 {
            let (text, leaves) = self.record(depth + 1);
            return (format!("{} {text};", self.attributes(12)), leaves);
        }
        let is_bit_field = (1..5).contains(&choice) && self.theme.is_none();
        self.fields.push((name.clone(), is_bit_field));
        if is_bit_field {
            return self.bit_field(&name);
        }
        let nested =
            self.random.choice(self.earlier).filter(|nested| choice < 9 && nested.leaves.len() <= MOST_LEAVES / 2);
        let Type { name: type_name, mut leaves, .. } = match self.theme.clone() {
            Some(theme) if self.random.u8(..12) > 0 => theme,
            _ => nested.cloned().unwrap_or_else(|| any_scalar(self.random)),
        };
        let mut suffix = String::new();
        while self.random.u8(..6) == 0 && leaves.len() <= MOST_LEAVES / 3 {
            let length = self.random.usize(1..=3);
            let element =
                |index| leaves.iter().map(move |leaf| Leaf { path: format!("[{index}]{}", leaf.path), ..leaf.clone() });
            (leaves, suffix) = ((0..length).flat_map(element).collect(), format!("[{length}]{suffix}"));
        }
        leaves.iter_mut().for_each(|leaf| leaf.path.insert_str(0, &format!(".{name}")));
        // After a `*`, an attribute belongs to the pointer's type. An array's elements cannot be aligned beyond their size.
        let odds = if type_name.ends_with('*') { 6 } else { 60 };
        let inner = if suffix.is_empty() { self.attributes(odds) } else { String::new() };
        (format!("{type_name}{inner} {name}{suffix}{};", self.attributes(40)), leaves)
    }

    fn record(&mut self, depth: u8) -> (String, Vec<Leaf>) {
        let (is_union, most) = (self.random.u8(..5) == 0, if self.random.u8(..4) == 0 { 8 } else { 3 });
        let (mut text, mut leaves) = (String::from(if is_union { "union {" } else { "struct {" }), Vec::new());
        for _ in 0..self.random.u8(1..=most) {
            if self.random.u8(..12) == 0 {
                text += &format!(" {}", self.bit_field("").0);
            }
            let (member, own) = self.member(depth);
            text += &format!(" {member}");
            if is_union && (leaves.is_empty() || self.random.bool()) {
                leaves = own;
            } else if !is_union {
                leaves.extend(own);
            }
            if leaves.len() >= MOST_LEAVES {
                break;
            }
        }
        (format!("{text} }}{}", self.attributes(16)), leaves)
    }
}

/// Has the script compare a type's size, alignment and offsets with C's, and the bits that each bit field covers.
fn check_layout(program: &mut Program, name: &str, fields: &[(String, bool)]) {
    let whole = [
        (format!("sizeof({name})"), format!("sizeof('{name}')")),
        (format!("_Alignof({name})"), format!("alignof('{name}')")),
    ];
    let offsets = fields.iter().filter(|(_, is_bits)| !is_bits);
    let offsets =
        offsets.map(|(field, _)| (format!("offsetof({name}, {field})"), format!("offsetof('{name}', '{field}')")));
    let (figures, queries): (Vec<_>, Vec<_>) = whole.into_iter().chain(offsets).unzip();
    program.declarations += &format!("extern int {name}_layout[];\n");
    program.c += &format!("int {name}_layout[] = {{ {} }};\n", figures.join(", "));
    for (index, query) in queries.iter().enumerate() {
        program.lua += &format!("same(\"{query}\", ffi.{query}, library.{name}_layout[{index}])\n");
    }
    for (field, _) in fields.iter().filter(|(_, is_bits)| *is_bits) {
        program.declarations += &format!("void {name}_set_{field}({name} *);\n");
        program.c += &format!("void {name}_set_{field}({name} *p) {{ p->{field} = -1; }}\n");
        program.lua += &format!(
            "do local a, b, n = new '{name}', new '{name}', ffi.sizeof '{name}' a.{field} = -1 library.{name}_set_{field}(b) \
             same('bits of {name}.{field}', ffi.string(a, n), ffi.string(b, n)) end\n"
        );
    }
}

pub fn generate(random: &mut Rng, program: &mut Program, count: usize) -> Vec<Type> {
    let mut types = Vec::new();
    program.declarations += PRELUDE;
    for index in 0..count {
        let theme = any_theme(random, &types);
        let mut generator = Generator { random, earlier: &types, theme, fields: Vec::new() };
        let ((body, leaves), fields, name) = (generator.record(0), generator.fields, format!("t{index}"));
        let definition = format!("typedef {body} {name};\n");
        program.declarations += &match random.u8(..8) {
            0 => format!("#pragma pack(push, {})\n{definition}#pragma pack(pop)\n", 1 << random.u8(..5)),
            _ => definition,
        };
        check_layout(program, &name, &fields);
        types.push(Type { name, scalar: None, leaves });
    }
    types
}
