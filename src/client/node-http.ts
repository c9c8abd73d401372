/**
 * `node:http`, as CommonJS has it. From Node 22 on, an `import` of it loads `fetch`, whose
 * WebAssembly ends the program under `ulimit -v`.
 */
export const { Agent, request } = process.getBuiltinModule("node:http");
