use constpool::Kind;
use heap::ShapeId;
use interp::compiler::BinaryOp::*;
use interp::compiler::Test;

use crate::fold::Folded;
use crate::graph::{AT_LEAST, AT_MOST, ENTRY, EQUAL, GREATER, Graph, LESS, Op, Place, Pure, UNEQUAL, Value};

/// Each one's name, and its number of arguments.
const OPERATIONS: [(&str, Pure, usize); 26] = [
    ("+", Pure::Binary(Add), 2),
    ("-", Pure::Binary(Sub), 2),
    ("*", Pure::Binary(Mul), 2),
    ("/", Pure::Binary(Div), 2),
    ("%", Pure::Binary(Rem), 2),
    ("&", Pure::Binary(And), 2),
    ("|", Pure::Binary(Or), 2),
    ("^", Pure::Binary(Xor), 2),
    ("<<", Pure::Binary(Shl), 2),
    (">>", Pure::Binary(Shr), 2),
    (">>>", Pure::Binary(Ushr), 2),
    ("min", Pure::Min, 2),
    ("max", Pure::Max, 2),
    ("if<", Pure::Select(LESS), 4),
    ("negate", Pure::Negate, 1),
    ("bits", Pure::SameBits, 1),
    ("shape", Pure::Shape, 1),
    ("length", Pure::Length, 1),
    ("boolean", Pure::Convert(Kind::Boolean), 1),
    ("byte", Pure::Convert(Kind::Byte), 1),
    ("char", Pure::Convert(Kind::Char), 1),
    ("short", Pure::Convert(Kind::Short), 1),
    ("int", Pure::Convert(Kind::Int), 1),
    ("long", Pure::Convert(Kind::Long), 1),
    ("float", Pure::Convert(Kind::Float), 1),
    ("double", Pure::Convert(Kind::Double), 1),
];

/// The unknown values. A capital is an element of an array of that type.
fn leaves() -> Vec<(String, Op, Kind)> {
    let kinds = [("x", Kind::Int), ("y", Kind::Int), ("l", Kind::Long), ("f", Kind::Float), ("r", Kind::Reference)];
    let parameters = kinds.into_iter().zip(0..).map(|((name, kind), slot)| (name.into(), Op::Parameter(slot), kind));
    let elements = [Kind::Boolean, Kind::Byte, Kind::Char, Kind::Short].map(|kind| {
        (char::from(kind.letter()).into(), Op::Load { place: Place::Element(kind), volatile: false }, Kind::Int)
    });
    let object = ("new".into(), Op::New { shape: ShapeId::from_bits(7), size: 16 }, Kind::Reference);
    parameters.chain(elements).chain([object]).collect()
}

/// Folds postfix text, and gives the values that are left.
fn build(text: &str) -> (Graph, Vec<Value>) {
    let (mut graph, mut stack) = (Graph::default(), Vec::<Value>::new());
    for word in text.split(' ') {
        let value = if let Some(&(_, op, count)) = OPERATIONS.iter().find(|(name, ..)| *name == word) {
            let arguments = stack.split_off(stack.len() - count);
            let kind = match op {
                Pure::Convert(to) => to.computational(),
                Pure::SameBits | Pure::Shape | Pure::Length => Kind::Int,
                _ => graph[arguments[0]].kind,
            };
            match graph.fold(op, kind, &arguments) {
                Folded::Known(value) => value,
                Folded::Needs(op, arguments) => graph.new_node(ENTRY, Op::Pure(op), kind, &arguments, None),
            }
        } else if let Some((_, op, kind)) = leaves().into_iter().find(|(name, ..)| name == word) {
            graph.intern(op, kind)
        } else if word == "array" {
            let op = Op::NewArray { shape: ShapeId::from_bits(9), element: Kind::Int };
            graph.new_node(ENTRY, op, Kind::Reference, &[stack.pop().unwrap()], None)
        } else {
            match word.split_at(word.len() - 1) {
                _ if word == "null" => graph.constant(Kind::Reference, 0),
                (number, "L") => graph.constant(Kind::Long, number.parse().unwrap()),
                (number, "F") => graph.constant(Kind::Float, number.parse::<f32>().unwrap().to_bits().into()),
                _ => graph.int(word.parse().unwrap()),
            }
        };
        stack.push(value);
    }
    (graph, stack)
}

fn show(graph: &Graph, value: Value) -> String {
    let node = &graph[value];
    let name = match (node.op, node.kind) {
        (Op::Constant(bits), Kind::Long) => format!("{bits}L"),
        (Op::Constant(bits), Kind::Float) => format!("{}F", f32::from_bits(bits as u32)),
        (Op::Constant(bits), Kind::Double) => format!("{}D", f64::from_bits(bits as u64)),
        (Op::Constant(bits), _) => bits.to_string(),
        (Op::Pure(op), _) => OPERATIONS.iter().find(|row| row.1 == op).unwrap().0.into(),
        (op, _) => leaves().into_iter().find(|leaf| leaf.1 == op).unwrap().0,
    };
    node.arguments.iter().map(|&argument| show(graph, argument) + " ").chain([name]).collect()
}

/// Checks rules of the form `before = after`, with commas between. One with no `=` must stay as it is.
fn check(rules: &str) {
    for rule in rules.split(", ") {
        let (before, after) = rule.split_once(" = ").unwrap_or((rule, rule));
        let (graph, values) = build(before);
        assert_eq!(show(&graph, values[0]), after, "{before}");
    }
}

#[test]
fn constants_give_what_java_computes() {
    check("2147483647 1 + = -2147483648, 3 5 - = -2, 65536 65537 * = 65536, 65536L 65536L * = 4294967296L");
    check("-7 2 / = -3, -7 2 % = -1, -2147483648 -1 / = -2147483648, 7 0 /, 7L 0L %, 7 0 + = 7");
    check("12 10 & = 8, 12 10 | = 14, 12 10 ^ = 6, 5 negate = -5, 3 4 min = 3, 3 4 max = 4");
    check("1 33 << = 2, 1L 33 << = 8589934592L, -8 1 >> = -4, -8 60 >>> = 15, -8L 60 >>> = 15L");
    check("6 boolean = 0, 7 boolean = 1, 200 byte = -56, -1 char = 65535, 40000 short = -25536, 4294967297L int = 1");
    check("-3 long = -3L, -3 float = -3F, -3L double = -3D, 1F bits = 1065353216");
    check("1 2 x y if< = x, 2 2 x y if< = y, x y 1 2 if<, new shape = 7, x array shape = 9, x array length = x");
}

#[test]
fn floating_point_is_left_alone() {
    check("1F 2F +, f 0F +, 1F negate, 1F int, -1F -2F min, -1F -2F max, f long int, f byte");
}

#[test]
fn identities_apply_and_their_near_misses_do_not() {
    check("x 0 + = x, 0 x + = x, 0 x -, x 1 * = x, x 1 / = x, 1 x /, x -1 & = x, x 0 >>> = x, x 1 &");
    check("x 0 * = 0, l 0L & = 0L, x 1 % = 0, x -1 % = 0, x -1 / = x negate, x 2 /");
    check("x 3 - = x -3 +, x 3 + 4 + = x 7 +, x 3 + 3 - = x, x y + 3 +, x 8 * = x 3 <<, x 6 *, x -2147483648 *");
    check("C 65535 & = C, C 131071 & = C, C 32767 &, C 65536 &, C 131070 &, S 65535 &, x 7 & 7 & = x 7 &");
    check("B short = B, B byte = B, S byte, C short, B char, x 127 & byte = x 127 &, x 255 & byte, Z boolean");
    check("x long int = x, l int, l 255L & int, B long, B float");
}

#[test]
fn bounds_follow_from_the_operation() {
    let [int, long] = [(i32::MIN.into(), i32::MAX.into()), (i64::MIN, i64::MAX)];
    for (texts, expected) in [
        ("x, Z, x -2 &, x y &, x 32 >>>, x y >>>, x long", int),
        ("l, f long, l 64 >>>", long),
        ("5", (5, 5)),
        ("B, x byte", (-128, 127)),
        ("C, x 16 >>>, l 48 >>>, x 65535 &", (0, 65535)),
        ("S", (-32768, 32767)),
        ("x boolean", (0, 1)),
        ("r length, x 1 >>>", (0, int.1)),
    ] {
        for (text, (graph, values)) in texts.split(", ").map(|text| (text, build(text))) {
            assert_eq!(graph.bounds(values[0]), expected, "{text}");
        }
    }
}

#[test]
fn a_test_is_decided_only_if_all_values_agree() {
    let tests = [LESS, AT_MOST, EQUAL, UNEQUAL, AT_LEAST, GREATER];
    let (less, equal, greater) = (Test::LESS, Test::EQUAL, Test::GREATER);
    for (texts, possible) in [
        ("1 2, B 128, -1 C, -2F -1F", less),
        ("B 127, 0 C", less | equal),
        ("x x, r r, null null", equal),
        ("C 0, 127 B", equal | greater),
        ("C -1, 128 B", greater),
        ("new null, null x array", less | greater),
        ("x y, B C, B 126, C 1, f f, r null, r new", less | equal | greater),
    ] {
        for (text, (graph, values)) in texts.split(", ").map(|text| (text, build(text))) {
            for test in tests {
                let outcomes = [less, equal, greater].into_iter().filter(|outcome| possible & outcome != 0);
                let holds: Vec<_> = outcomes.map(|outcome| test.0 & outcome != 0).collect();
                let expected = Some(holds[0]).filter(|first| !holds.contains(&!first));
                assert_eq!(graph.decide(test, values[0], values[1]), expected, "{text} {test:?}");
            }
        }
    }
}

#[test]
fn an_index_is_in_range_only_if_it_is_below_every_length() {
    for (text, expected) in [("C 65536", true), ("0 1", true), ("C 65535", false), ("B 999", false), ("0 C", false)] {
        let (graph, values) = build(text);
        assert_eq!(graph.is_in_range(values[0], values[1]), expected, "{text}");
    }
}
