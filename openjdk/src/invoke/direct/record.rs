//! `ObjectMethods`: the `toString`, `hashCode` and `equals` of a record.

use runtime::classfile::constpool::{ClassIndex, Index, MemberRef, ReferenceKind};
use runtime::classfile::{Assembler, FieldType, MethodFlags, Version};
use runtime::{Kind, Linked, Mutf8, Mutf8Buf, args};

use super::{Attempt, Declined, Plan, Site, Usual, builder, define, require};
use crate::boxes::box_class;
use crate::lang::class::mirror;

const BUILDER: &str = "java/lang/StringBuilder";

#[derive(Clone, Copy)]
struct Component<'a> {
    field: MemberRef<'a>,
    kind: Kind,
}

pub(super) fn link<'a>(site: &Site<'a>) -> Attempt<Plan<'a>> {
    let Site { env, caller, pool, name, descriptor, .. } = *site;
    let [record, names, getters @ ..] = &site.arguments[..] else { return Err(Declined::Unusual) };
    require(!caller.is_hidden() && pool.class_name(ClassIndex(record.0)) == Ok(caller.name()))?;
    let components: Vec<_> = getters.iter().map(|&getter| Component::at(site, getter)).collect::<Attempt<_>>()?;
    let field_names: Vec<_> = components.iter().map(|component| component.field.name.as_bytes()).collect();
    require(pool.string(*names).usual()?.as_bytes() == field_names.join(&b';'))?;

    let mut class = builder(&Mutf8Buf::from_bytes([caller.name().as_bytes(), b"$$Methods"].concat()));
    // Code of this version needs no stack maps.
    class.version(Version::java(5));
    let after_receiver =
        descriptor.text().as_bytes().strip_prefix(b"(").and_then(|it| it.strip_prefix(caller.descriptor().as_bytes()));
    let (flags, text) = (MethodFlags::STATIC, descriptor.text());
    match (name.as_bytes(), after_receiver.usual()?) {
        (b"hashCode", b")I") => class.method(flags, name, text, |code| hash_code(code, &components)),
        (b"equals", b"Ljava/lang/Object;)Z") => {
            class.method(flags, name, text, |code| equals(code, caller.name(), &components))
        }
        (b"toString", b")Ljava/lang/String;") => {
            let simple_name =
                env.encode_string(mirror::SIMPLE_NAME.call(env, args![env.mirror(caller)])?.object().usual()?);
            class.method(flags, name, text, |code| to_string(code, &simple_name, &components))
        }
        _ => return Err(Declined::Unusual),
    };
    let invoker = define(env, caller, &class)?.declared_method(name, text).usual()?;
    Ok(Plan::Call(Linked { invoker, appendix: None }))
}

impl<'a> Component<'a> {
    fn at(site: &Site<'a>, getter: Index) -> Attempt<Self> {
        let handle = site.pool.method_handle(getter.0.into()).usual()?;
        require(handle.kind == ReferenceKind::GetField && handle.member.class_name == site.caller.name())?;
        require(
            site.caller
                .declared_field(handle.member.name, handle.member.descriptor)
                .is_some_and(|field| !field.is_static()),
        )?;
        site.check_type_access(handle.member.descriptor)?;
        Ok(Self { field: handle.member, kind: FieldType::parse(handle.member.descriptor).usual()?.kind() })
    }

    fn load<'c, 'x, 'y>(self, code: &'c mut Assembler<'x, 'y>, record: u16) -> &'c mut Assembler<'x, 'y> {
        code.aload(record).getfield(self.field.class_name, self.field.name, self.field.descriptor)
    }

    /// The class whose static methods hash and compare such a value, and the value's descriptor in them.
    fn helper(self) -> (&'static Mutf8, &'static str) {
        (box_class(self.kind).map_or(Mutf8::new(b"java/util/Objects"), |class| class.name()), self.kind.erased())
    }
}

fn hash_code(code: &mut Assembler<'_, '_>, components: &[Component<'_>]) {
    code.iconst(0);
    for component in components {
        let (helper, value) = component.helper();
        component.load(code.iconst(31).imul(), 0).invokestatic(helper, "hashCode", format!("({value})I")).iadd();
    }
    code.ireturn();
}

fn equals(code: &mut Assembler<'_, '_>, record: &Mutf8, components: &[Component<'_>]) {
    let [equal, different] = code.labels();
    code.aload(0).aload(1).if_acmpeq(equal);
    code.aload(1).instanceof(record).ifeq(different).aload(1).checkcast(record).astore(2);
    // The library starts from the last.
    for component in components.iter().rev() {
        let (helper, value) = component.helper();
        component.load(component.load(code, 0), 2);
        match component.kind.computational() {
            Kind::Int => code.if_icmpne(different),
            Kind::Reference => code.invokestatic(helper, "equals", format!("({value}{value})Z")).ifeq(different),
            _ => code.invokestatic(helper, "compare", format!("({value}{value})I")).ifne(different),
        };
    }
    code.bind(equal).iconst(1).ireturn().bind(different).iconst(0).ireturn();
}

fn to_string(code: &mut Assembler<'_, '_>, simple_name: &Mutf8, components: &[Component<'_>]) {
    fn append(code: &mut Assembler<'_, '_>, value: &str) {
        code.invokevirtual(BUILDER, "append", format!("({value})L{BUILDER};"));
    }
    let text = |code: &mut Assembler<'_, '_>, parts: &[&[u8]]| {
        append(code.ldc(Mutf8::new(&parts.concat())), "Ljava/lang/String;")
    };
    text(code.construct(BUILDER), &[simple_name.as_bytes(), b"["]);
    for (position, component) in components.iter().enumerate() {
        text(code, &[if position == 0 { b"" } else { b", " }, component.field.name.as_bytes(), b"="]);
        let value = if matches!(component.kind, Kind::Byte | Kind::Short) { "I" } else { component.kind.erased() };
        append(component.load(code, 0), value);
    }
    text(code, &[b"]"]);
    code.invokevirtual(BUILDER, "toString", "()Ljava/lang/String;").areturn();
}
