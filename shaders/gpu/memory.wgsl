// The only functions that touch storage. The CPU backend has its own, by the same names.
// An address that comes from a float must be limited as an integer first: WGSL promises nothing for a NaN.

// The heap is cut into pages of 2^PAGE_BITS rows, since one binding may hold as little as 128 MiB.
const MAX_PAGES = 6u;
override PAGES: u32;
override PAGE_BITS: u32;

@group(0) @binding(3) var<storage, read_write> work: array<vec4u>;
@group(0) @binding(4) var<storage> page0: array<vec4u>;
@group(0) @binding(5) var<storage> page1: array<vec4u>;
@group(0) @binding(6) var<storage> page2: array<vec4u>;
@group(0) @binding(7) var<storage> page3: array<vec4u>;
@group(0) @binding(8) var<storage> page4: array<vec4u>;
@group(0) @binding(9) var<storage> page5: array<vec4u>;

// `row` is a constant: the place of a row in its record.
fn heap_row(address: u32, row: u32) -> vec4u {
  if PAGES == 1u {
    return page0[address + row];
  }
  let page = (address + row) >> PAGE_BITS;
  let at = (address + row) & ((1u << PAGE_BITS) - 1u);
  if page == 0u { return page0[at]; }
  if (PAGES == 2u) | (page == 1u) { return page1[at]; }
  if (PAGES == 3u) | (page == 2u) { return page2[at]; }
  if (PAGES == 4u) | (page == 3u) { return page3[at]; }
  if (PAGES == 5u) | (page == 4u) { return page4[at]; }
  return page5[at];
}

// An entry of a table of words.
fn heap_word(address: u32, index: u32) -> u32 {
  return heap_row(address + (index >> 2u), 0u)[index & 3u];
}

fn work_row(address: u32, row: u32) -> vec4u {
  return work[address + row];
}

fn set_work_row(address: u32, row: u32, value: vec4u) {
  work[address + row] = value;
}
