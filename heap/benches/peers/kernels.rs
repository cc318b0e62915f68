//! Allocation alone, with no interpreter around it. Integers are boxed, and all three make the same objects.

#[derive(Clone, Copy, Debug)]
pub enum Workload {
    /// Builds a tree of this depth, and counts its pairs.
    Trees(u32),
    /// Builds a list of this length, adds one to each element, and sums them.
    Lists(u64),
    /// Replaces one of this many lists with a new one, and sums the old one.
    Table(usize),
}

const TABLE_LIST: u64 = 4;
pub const WORKLOADS: [(Workload, usize); 6] = [
    (Workload::Trees(8), 40_000),
    (Workload::Trees(19), 20),
    (Workload::Lists(100), 25_000),
    (Workload::Lists(100_000), 25),
    (Workload::Table(1000), 1_000_000),
    (Workload::Table(200_000), 1_000_000),
];

fn scatter(round: usize, size: usize) -> usize {
    round.wrapping_mul(0x9e37_79b9) % size
}

pub mod cortado {
    use cortado_heap::safe::{Heap, Local, Object, RecordType, Scope};
    use cortado_heap::{Config, OutOfMemory};

    use super::{TABLE_LIST, Workload, scatter};

    #[derive(Clone, Copy)]
    struct Types {
        integer: RecordType,
        pair: RecordType,
    }

    fn tree<'s>(scope: &mut Scope<'s>, types: Types, depth: u32) -> Result<Local<'s>, OutOfMemory> {
        if depth == 0 {
            return Ok(Local::NULL);
        }
        scope.nested(|scope| {
            let children = [tree(scope, types, depth - 1)?, tree(scope, types, depth - 1)?];
            scope.record(types.pair, &children, &[])
        })
    }

    fn count(tree: Option<Object<'_>>) -> u64 {
        tree.map_or(0, |pair| 1 + count(pair.get(0)) + count(pair.get(1)))
    }

    fn push(scope: &mut Scope<'_>, types: Types, list: Local<'_>, number: u64) -> Result<(), OutOfMemory> {
        let mut scope = scope.inner();
        let number = scope.record(types.integer, &[], &[number])?;
        let pair = scope.record(types.pair, &[number, list], &[])?;
        scope.set(list, scope.get(pair));
        Ok(())
    }

    fn iota<'s>(scope: &mut Scope<'s>, types: Types, length: u64) -> Result<Local<'s>, OutOfMemory> {
        let list = scope.local(None);
        (0..length).try_for_each(|number| push(scope, types, list, number)).map(|()| list)
    }

    fn sum(list: Option<Object<'_>>) -> u64 {
        std::iter::successors(list, |pair| pair.get(1)).map(|pair| pair.get(0).unwrap().word(0)).sum()
    }

    fn round(
        scope: &mut Scope<'_>,
        types: Types,
        table: Local<'_>,
        workload: Workload,
        round: usize,
    ) -> Result<u64, OutOfMemory> {
        Ok(match workload {
            Workload::Trees(depth) => tree(scope, types, depth).map(|tree| count(scope.get(tree)))?,
            Workload::Lists(length) => {
                let (rest, mapped) = (iota(scope, types, length)?, scope.local(None));
                while let Some(pair) = scope.get(rest) {
                    scope.set(rest, pair.get(1));
                    let number = pair.get(0).unwrap().word(0);
                    push(scope, types, mapped, number + 1)?;
                }
                sum(scope.get(mapped))
            }
            Workload::Table(size) => {
                let (new, index) = (iota(scope, types, TABLE_LIST)?, scatter(round, size));
                let table = scope.get(table).unwrap();
                let old = table.get(index);
                table.set(index, scope.get(new));
                sum(old)
            }
        })
    }

    pub fn run(workload: Workload, rounds: usize) -> u64 {
        let heap = Heap::new(Config::default()).unwrap();
        let types = Types { integer: heap.define_record(0, 1).unwrap(), pair: heap.define_record(2, 0).unwrap() };
        heap.enter(|scope| {
            let table = scope.array(if let Workload::Table(size) = workload { size } else { 0 }).unwrap();
            (0..rounds).map(|number| round(&mut scope.inner(), types, table, workload, number).unwrap()).sum()
        })
    }
}

pub mod peers {
    use gc_arena::lock::Lock;
    use gc_arena::{Arena, Gc, Rootable};

    use super::{TABLE_LIST, Workload, scatter};
    use crate::pointers::{Counted, Node, Pointer, Traced};

    fn tree<P: Pointer>(context: P::Context, depth: u32) -> Option<P> {
        (depth > 0).then(|| P::new(context, Node::Pair(tree(context, depth - 1), tree(context, depth - 1))))
    }

    fn count<P: Pointer>(tree: &Option<P>) -> u64 {
        if let Some(Node::Pair(left, right)) = tree.as_deref() { 1 + count(left) + count(right) } else { 0 }
    }

    fn list<P: Pointer>(context: P::Context, numbers: impl Iterator<Item = u64>) -> Option<P> {
        let boxed = numbers.map(|number| Some(P::new(context, Node::Integer(number as i64))));
        boxed.fold(None, |rest, number| Some(P::new(context, Node::Pair(number, rest))))
    }

    fn numbers<P: Pointer>(mut list: &Option<P>) -> impl Iterator<Item = u64> {
        std::iter::from_fn(move || {
            let Node::Pair(first, rest) = list.as_deref()? else { return None };
            list = rest;
            if let Node::Integer(number) = first.as_deref()? { Some(*number as u64) } else { None }
        })
    }

    fn round<P: Pointer>(
        context: P::Context,
        workload: Workload,
        round: usize,
        replace: impl FnOnce(usize, Option<P>) -> Option<P>,
    ) -> u64 {
        match workload {
            Workload::Trees(depth) => count(&tree::<P>(context, depth)),
            Workload::Lists(length) => {
                numbers(&list::<P>(context, numbers(&list::<P>(context, 0..length)).map(|it| it + 1))).sum()
            }
            Workload::Table(size) => numbers(&replace(scatter(round, size), list(context, 0..TABLE_LIST))).sum(),
        }
    }

    pub fn traced(workload: Workload, rounds: usize) -> u64 {
        let size = if let Workload::Table(size) = workload { size } else { 0 };
        // A cell for each entry, since its barrier would have a whole vector traced again after every store.
        let mut arena = Arena::<Rootable![Gc<'_, Vec<Gc<'_, Lock<Option<Traced<'_>>>>>>]>::new(|context| {
            Gc::new(context, (0..size).map(|_| Gc::new(context, Lock::new(None))).collect())
        });
        let step = |number| {
            arena.collect_debt();
            arena.mutate(|context, table| {
                round(context, workload, number, |index, new| {
                    let old = table[index].get();
                    table[index].set(context, new);
                    old
                })
            })
        };
        (0..rounds).map(step).sum()
    }

    pub fn counted(workload: Workload, rounds: usize) -> u64 {
        let mut table = vec![None; if let Workload::Table(size) = workload { size } else { 0 }];
        let mut replace = |index: usize, new| std::mem::replace(&mut table[index], new);
        (0..rounds).map(|number| round::<Counted>((), workload, number, &mut replace)).sum()
    }
}
