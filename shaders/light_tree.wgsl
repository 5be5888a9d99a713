// Picks a light in proportion to an estimate of what it gives a point, by walking down a binary tree
// (Conty Estevez and Kulla 2018, "Importance Sampling of Many Lights with Adaptive Tree Splitting").
// Their bounds on angles are loosened here to sums of sines, which need no trigonometry.

// Shadows decide whether lamps or the sky matter, and the tree cannot see them. So the two are
// weighed by the roots of their estimates, and each gets at least this share.
const LEAST_SHARE = 0.05f;

// `normal` is zero where light from behind counts too. The result is 0 only where no light can arrive.
fn cluster_importance(cluster: Cluster, origin: vec3f, normal: vec3f) -> f32 {
  let offset = cluster.center - select(origin, vec3f(), has(cluster.link, LINK_DISTANT));
  let distance_squared = length_squared(offset);
  let radius_squared = length_squared(cluster.extent);
  let nearness = rough_inverse_root(distance_squared + 1e-20);
  let height = dot3(normal, offset) + dot3(abs(normal), cluster.extent);
  let received = select(clamp(height * nearness, 0.0, 1.0), 1.0, all(normal == vec3f()));
  let ahead = dot3(abs(cluster.axis), cluster.extent) - dot3(cluster.axis, offset);
  let slack = cluster.spread * (1.05 + (cluster.extent.x + cluster.extent.y + cluster.extent.z) * nearness);
  let sent = clamp(ahead * nearness + slack, 0.0, 1.0);
  let facing = received * sent;
  let importance = cluster.intensity * facing * rough_reciprocal(distance_squared + 0.5 * radius_squared + 1e-20);
  // The host keeps intensities from 2^-40 to 2^46, so with these floors no subnormal decides anything.
  return select(0.0, max(importance, TINY), facing > 1e-20);
}

struct Fork {
  first: u32,
  second: u32,
  first_pmf: f32,
}

fn fork_at(link: u32, origin: vec3f, normal: vec3f) -> Fork {
  let node = load_light_node(link >> 2u);
  let first = node.first;
  let second = node.second;
  var weights = vec2f(cluster_importance(first, origin, normal), cluster_importance(second, origin, normal));
  var floor_share = 1e-4;
  if has(first.link ^ second.link, LINK_DISTANT) {
    let roots = weights * vec2f(rough_inverse_root(weights.x), rough_inverse_root(weights.y));
    weights = select(vec2f(), roots, weights > vec2f(0.0));
    floor_share = LEAST_SHARE;
  }
  let least = select(vec2f(0.0), vec2f(floor_share), weights > vec2f(0.0));
  return Fork(first.link, second.link, clamp(weights.x / max(weights.x + weights.y, TINY), least.x, 1.0 - least.y));
}

struct Pick {
  light: u32,
  pmf: f32,
}

// Leaves `u` uniform.
fn pick_light(origin: vec3f, normal: vec3f, u: ptr<function, f32>, entropy: u32) -> Pick {
  var link = params.light_tree;
  var pmf = 1.0;
  var precision_left = 1.0;
  while !has(link, LINK_LEAF) {
    let fork = fork_at(link, origin, normal);
    let second = picks_second(u, fork.first_pmf);
    let step_pmf = select(fork.first_pmf, 1.0 - fork.first_pmf, second);
    link = select(fork.first, fork.second, second);
    pmf *= step_pmf;
    precision_left *= step_pmf;
    // Each choice uses up bits of `u`, so fresh ones take over before too few are left.
    if precision_left < 1.0 / 4096.0 {
      *u = fraction_of(hash(entropy + link));
      precision_left = 1.0;
    }
  }
  return Pick(link >> 2u, pmf);
}

fn light_pmf(light_trail: u32, origin: vec3f, normal: vec3f) -> f32 {
  var link = params.light_tree;
  var pmf = 1.0;
  for (var trail = light_trail; !has(link, LINK_LEAF); trail >>= 1u) {
    let fork = fork_at(link, origin, normal);
    link = select(fork.first, fork.second, has(trail, 1u));
    pmf *= select(fork.first_pmf, 1.0 - fork.first_pmf, has(trail, 1u));
  }
  return pmf;
}

// Picks a light and aims at it.
fn sample_lights(origin: vec3f, normal: vec3f, random: vec2f) -> LightSample {
  var u = random.x;
  let pick = pick_light(origin, normal, &u, hash(bitcast<u32>(random.x)) ^ bitcast<u32>(random.y));
  var sample = sample_light(pick.light, origin, vec2f(u, random.y));
  sample.irradiance *= 1.0 / max(pick.pmf, 1e-20);
  sample.pdf *= pick.pmf;
  return sample;
}
