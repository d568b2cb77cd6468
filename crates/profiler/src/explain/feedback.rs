//! What the interpreter's sites have seen, copied out so that it outlives their functions.

use gibbous_vm::cache::{CacheState, Site};
use gibbous_vm::table::Shapes;
use gibbous_vm::value::TagSet;

use crate::source::printable;

/// What a site has seen too many of.
pub enum Variety {
    /// With the keys of some of them, if those are still known.
    Layouts(Vec<Vec<String>>),
    Metatables,
    Callees,
}

#[derive(Default)]
pub struct Feedback {
    /// As in [`Site`].
    pub first: TagSet,
    pub second: TagSet,
    pub variety: Option<Variety>,
}

pub fn is_megamorphic(site: &Site) -> bool {
    site.cache_state() == Some(CacheState::Megamorphic)
}

impl Feedback {
    pub fn of(site: &Site, shapes: Option<&Shapes>) -> Feedback {
        let variety = site.cache.as_deref().filter(|_| is_megamorphic(site)).map(|cache| match cache {
            _ if cache.many_targets => Variety::Callees,
            _ if cache.many_shapes => {
                let shaped = cache.shapes.iter().filter(|case| !case.shape.is_dictionary());
                let keys = shaped.filter_map(|case| Some(shapes?[case.shape].keys()));
                Variety::Layouts(keys.map(|keys| keys.iter().map(|key| printable(key.bytes())).collect()).collect())
            }
            _ => Variety::Metatables,
        });
        let [first, second] = site.operand_tags();
        Feedback { first, second, variety }
    }
}
