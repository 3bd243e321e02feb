// A team of threads for each row of [rows, width]; see `rows.ts`.

// #include grid.wgsl
// #include team.wgsl

// Teams of one share a workgroup.
const GROUP = select(team, 16, team == 1);

// A thread takes the columns `first`, `first + team` and so on, up to `end`.
struct Row {
  index: u32,
  start: u32,
  first: u32,
  end: u32,
}

// A thread past the last row gets no columns, and stays for its workgroup's barriers.
fn rowOf(grid: Grid, lane: u32, rows: u32, width: u32) -> Row {
  let index = groupIndex(grid) * (GROUP / team) + lane / team;
  return Row(index, index * width, lane % team, select(0, width, index < rows));
}
