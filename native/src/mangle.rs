//! The names under which C libraries export native methods.

use std::fmt::Write;

use constpool::{MethodDescriptor, Mutf8};

/// The symbols to look for, in order: `Java_class_name`, then the same with `__` and the parameter types.
///
/// A Java compiler's names always have both. There is none for a name with a part that starts with a digit from 0
/// to 3, since it could be mistaken for another method's escape.
///
/// ```
/// use constpool::Mutf8;
///
/// let [class, name, descriptor] = ["p/A$B", "to_text", "([I)V"].map(|it| Mutf8::new(it.as_bytes()));
/// let names: Vec<_> = cortado_native::symbol_names(class, name, descriptor).collect();
/// assert_eq!(names, ["Java_p_A_00024B_to_1text", "Java_p_A_00024B_to_1text___3I"]);
/// ```
pub fn symbol_names<'a>(class: &'a Mutf8, name: &'a Mutf8, descriptor: &'a Mutf8) -> impl Iterator<Item = String> + 'a {
    [None, Some(descriptor)].into_iter().map_while(move |descriptor| {
        let mut symbol = String::with_capacity(96);
        symbol.push_str("Java_");
        escape(class, &mut symbol)?;
        symbol.push('_');
        escape(name, &mut symbol)?;
        if let Some(descriptor) = descriptor {
            symbol.push_str("__");
            MethodDescriptor::parse(descriptor).ok()?.parameters().try_for_each(|it| escape(it.text(), &mut symbol))?;
        }
        Some(symbol)
    })
}

fn escape(name: &Mutf8, symbol: &mut String) -> Option<()> {
    let mut after_separator = true;
    for unit in name.utf16() {
        let character = char::from_u32(unit.into()).unwrap_or(char::REPLACEMENT_CHARACTER);
        match character {
            '0'..='3' if after_separator => return None,
            '/' => symbol.push('_'),
            '_' => symbol.push_str("_1"),
            ';' => symbol.push_str("_2"),
            '[' => symbol.push_str("_3"),
            _ if character.is_ascii_alphanumeric() => symbol.push(character),
            _ => write!(symbol, "_0{unit:04x}").ok()?,
        }
        after_separator = character == '/';
    }
    Some(())
}
