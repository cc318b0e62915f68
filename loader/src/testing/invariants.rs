use hashbrown::HashSet;

use crate::{Binding, Class, Field, Kind, Loader, Metaspace, Method, Universe};

/// A law that a universe breaks.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{subject}: not true that {law}")]
pub struct Violation {
    /// The class or loader at fault.
    pub subject: String,
    /// What should hold.
    pub law: &'static str,
}

/// Checks what must hold of any universe in which no thread is at work.
pub fn check_invariants<B: Binding>(universe: &Universe<B>) -> Result<(), Violation> {
    let loaders: HashSet<_> = universe.loaders().into_iter().collect();
    let bytes: usize = loaders.iter().flat_map(|loader| loader.metaspaces()).map(Metaspace::bytes).sum();
    check("the universe", [("its bytes are its metaspaces'", bytes == universe.metaspace_bytes())])?;
    for &loader in &loaders {
        let initiated = loader.initiated();
        let names: HashSet<_> = initiated.iter().map(|class| class.name()).collect();
        let is_live = |other: &Loader<B>| loaders.contains(other);
        let laws = [
            ("it has one class for each name", names.len() == initiated.len()),
            ("its parent is loaded", loader.parent().is_none_or(is_live)),
            ("its classes' loaders are loaded", initiated.iter().all(|class| is_live(class.loader()))),
        ];
        check(loader.display_name(), laws)?;
    }
    universe.classes().into_iter().try_for_each(|class| check_class(universe, class))
}

fn check_class<B: Binding>(universe: &Universe<B>, class: &Class<B>) -> Result<(), Violation> {
    let is_found = universe.find_loaded(class.loader(), class.name()) == Some(class);
    let supertypes = || class.superclass().into_iter().chain(class.interfaces());
    let interfaces: HashSet<_> = supertypes().flat_map(Class::all_interfaces).chain(class.interfaces()).collect();

    let all_fields = class.supers().flat_map(|class| class.fields().iter().chain(class.extra_fields()));
    let instance: Vec<_> = all_fields.filter(|field| !field.is_static()).collect();
    let statics: Vec<_> = class.fields().iter().filter(|field| field.is_static()).collect();

    let first_slot = class.superclass().filter(|_| !class.is_interface()).map_or(0, Class::table_len);
    let slots = class.methods().iter().filter_map(Method::table_index);
    let laws = [
        ("its loader finds it unless it is hidden", is_found != class.element().is_hidden()),
        (
            "its supertypes are linked first",
            class.file().is_none() || supertypes().all(|it| it.is_linked() || !class.is_linked()),
        ),
        ("it lists each interface once", class.all_interfaces().len() == interfaces.len()),
        (
            "it is a subtype of its supertypes",
            interfaces.into_iter().chain(class.supers()).all(|it| class.is_subtype_of(it)),
        ),
        ("its fields are aligned and apart", is_tidy(&instance, 8, class.instance_size())),
        ("its statics are aligned and apart", is_tidy(&statics, 0, class.static_size())),
        ("it lists its references", references(&instance) == class.reference_offsets()),
        ("it lists its static references", class.static_reference_offsets().eq(references(&statics))),
        ("its methods fill its part of the table", slots.eq(first_slot..class.table_len())),
    ];
    check(class, laws)
}

fn is_tidy<B: Binding>(fields: &[&Field<B>], start: u32, size: u32) -> bool {
    let mut spans: Vec<_> = fields.iter().map(|field| (field.offset(), field.kind().size() as u32)).collect();
    spans.sort_unstable();
    let place =
        |free, &(offset, size): &(u32, u32)| (offset >= free && offset.is_multiple_of(size)).then_some(offset + size);
    spans.iter().try_fold(start, place).is_some_and(|end| end.next_multiple_of(8) == size)
}

fn references<B: Binding>(fields: &[&Field<B>]) -> Vec<u32> {
    let mut offsets: Vec<_> = fields.iter().filter(|it| it.kind() == Kind::Reference).map(|it| it.offset()).collect();
    offsets.sort_unstable();
    offsets
}

fn check<const N: usize>(subject: impl ToString, laws: [(&'static str, bool); N]) -> Result<(), Violation> {
    let broken = laws.into_iter().find(|(_, holds)| !holds);
    broken.map_or(Ok(()), |(law, _)| Err(Violation { subject: subject.to_string(), law }))
}
