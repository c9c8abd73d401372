// Reads what a 64-bit, little-endian ELF file asks of the dynamic loader.

const DYNAMIC_SECTION = 6;
const VERSION_NEEDS_SECTION = 0x6ffffffe;
const NEEDED_TAG = 1n;

/** The section of a type, with what gives a name from its table of strings; or null. */
function sectionOf(file, type) {
  const header = (index) => Number(file.readBigUInt64LE(0x28)) + index * file.readUInt16LE(0x3a);
  const startOf = (at) => Number(file.readBigUInt64LE(at + 0x18));
  const headers = Array.from({ length: file.readUInt16LE(0x3c) }, (_, index) => header(index));
  const at = headers.find((one) => file.readUInt32LE(one + 4) === type);
  if (at === undefined) return null;
  const strings = startOf(header(file.readUInt32LE(at + 0x28)));
  return {
    start: startOf(at),
    end: startOf(at) + Number(file.readBigUInt64LE(at + 0x20)),
    nameAt: (offset) =>
      file.toString("latin1", strings + offset, file.indexOf(0, strings + offset)),
  };
}

export function isElf(file) {
  return file.toString("latin1", 0, 6) === "\x7fELF\x02\x01";
}

/** Such as `libc.so.6`. A static program has none. */
export function neededLibraries(file) {
  const section = sectionOf(file, DYNAMIC_SECTION);
  const names = [];
  for (let at = section?.start; at < section?.end; at += 16) {
    if (file.readBigUInt64LE(at) === NEEDED_TAG)
      names.push(section.nameAt(file.readUInt32LE(at + 8)));
  }
  return names;
}

/** Each has its `library`, a `name` such as `GLIBC_2.28`, and the offset of its record, `at`. */
export function neededVersions(file) {
  const section = sectionOf(file, VERSION_NEEDS_SECTION);
  if (section === null) return [];
  return chain(file, section.start).flatMap((need) =>
    chain(file, need + file.readUInt32LE(need + 8)).map((at) => ({
      library: section.nameAt(file.readUInt32LE(need + 4)),
      name: section.nameAt(file.readUInt32LE(at + 8)),
      at,
    })),
  );
}

/** Both kinds of record end with the distance to the next, which is 0 in the last. */
function chain(file, first) {
  const step = file.readUInt32LE(first + 12);
  return step === 0 ? [first] : [first, ...chain(file, first + step)];
}

/** Makes the symbols that ask for one version ask for another, by copying its hash and its name. */
export function redirectVersion(file, from, to) {
  for (const field of [0, 8]) file.writeUInt32LE(file.readUInt32LE(to.at + field), from.at + field);
}

/** Those of one family, such as `GLIBC`, from the oldest to the latest. */
export function inOrder(versions, family) {
  return versions
    .filter(({ name }) => new RegExp(`^${family}_\\d`).test(name))
    .sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
}
