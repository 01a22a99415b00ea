//! Reads a state, decodes its objects, and checks that what is written back can be read.

#![no_main]

use tfwave_backends::Draft;
use tfwave_core::address::Mode;
use tfwave_core::arena::Arenas;
use tfwave_core::state::StoredAttributes;
use tfwave_core::value::{Type, json};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let arenas = Arenas::default();
    let arena = arenas.lend();
    let Ok((mut draft, state)) = Draft::open(&arena, bytes) else { return };
    for object in state.objects {
        if let StoredAttributes::Json(text) = object.attributes {
            _ = json::decode_stored(&arena, text, arena.object_type(&["id", "input"], &[&Type::String, &Type::Any]));
        }
        if object.address.resource.mode == Mode::Managed {
            draft.put(object);
        }
    }
    state.outputs.iter().for_each(|&output| draft.put_output(&arena, output));
    let (_, again) = Draft::open(&arena, &draft.revise()).expect("a written state can be read");
    assert_eq!((again.objects.len(), again.outputs.len()), (state.objects.len(), state.outputs.len()));
});
