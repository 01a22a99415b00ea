//! Topological order, for the graphs of nodes, of moves and of changes.

/// Orders `0..len` so that each comes after its `dependencies`, without recursion.
///
/// The error is a cycle, in which each depends on the next and the last on the first.
pub(crate) fn dependencies_first<I: Iterator<Item = usize>>(
    len: usize,
    dependencies: impl Fn(usize) -> I,
) -> Result<Vec<usize>, Vec<usize>> {
    #[derive(Clone, Copy, PartialEq)]
    enum Mark {
        New,
        Open,
        Done,
    }
    let mut marks = vec![Mark::New; len];
    let mut order = Vec::with_capacity(len);
    let mut path = Vec::new();
    for start in 0..len {
        if marks[start] == Mark::New && dependencies(start).all(|next| marks[next] == Mark::Done) {
            marks[start] = Mark::Done;
            order.push(start);
        } else if marks[start] == Mark::New {
            marks[start] = Mark::Open;
            path.push((start, dependencies(start)));
        }
        while let Some((current, remaining)) = path.last_mut() {
            match remaining.find(|&next| marks[next] != Mark::Done) {
                Some(next) if marks[next] == Mark::Open => {
                    return Err(path.iter().map(|step| step.0).skip_while(|&step| step != next).collect());
                }
                Some(next) => {
                    marks[next] = Mark::Open;
                    path.push((next, dependencies(next)));
                }
                None => {
                    marks[*current] = Mark::Done;
                    order.push(*current);
                    path.pop();
                }
            }
        }
    }
    Ok(order)
}

#[cfg(test)]
mod tests {
    use super::dependencies_first;

    #[test]
    fn a_long_chain_needs_no_stack() {
        let order = dependencies_first(200_000, |at| (at + 1..200_000).take(1)).unwrap();
        assert!(order.into_iter().eq((0..200_000).rev()));
    }

    #[test]
    fn a_cycle_is_reported_without_the_way_into_it() {
        let edges = [vec![1], vec![2], vec![4, 3], vec![1], vec![]];
        assert_eq!(dependencies_first(5, |at| edges[at].iter().copied()), Err(vec![1, 2, 3]));
    }
}
