// The host folds the number of workgroups into two dimensions, which may add a few, so every kernel
// checks its index. `threadIndex` is for workgroups of the usual size, `THREADS`.

const THREADS = 64u;

struct Grid {
  @builtin(workgroup_id) group: vec3u,
  @builtin(num_workgroups) groups: vec3u,
}

fn groupIndex(grid: Grid) -> u32 {
  return grid.group.y * grid.groups.x + grid.group.x;
}

fn threadIndex(grid: Grid, lane: u32) -> u32 {
  return groupIndex(grid) * THREADS + lane;
}

fn ceilDiv(a: u32, b: u32) -> u32 {
  return (a + b - 1) / b;
}
