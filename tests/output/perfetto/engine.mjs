// node engine.mjs UI_FOLDER REQUESTS
//
// Runs the WebAssembly trace processor of Perfetto's UI without a browser. It is given the file REQUESTS, and its replies
// go to standard output. Both are in Perfetto's protocol, TraceProcessorRpcStream.

import {readFileSync} from 'node:fs';
import {join} from 'node:path';
import {setTimeout} from 'node:timers/promises';
import {runInThisContext} from 'node:vm';

/**
 * The engine's end of a MessageChannel.
 * @typedef {object} Port
 * @property {(reply: Uint8Array) => void} postMessage
 * @property {(request: {data: Uint8Array}) => void} [onmessage]
 */

const [folder, requests] = process.argv.slice(2);

/** The engine is written for a web worker, and uses no more of one than this. */
const worker = {
  self: globalThis,
  location: {href: 'file:///'},
  importScripts() {},
  XMLHttpRequest: class {
    response = readFileSync(join(folder, 'trace_processor.wasm'));
    open() {}
    send() {}
  },
  /** @type {(message: {data: Port}) => void} */
  onmessage() { throw new Error('the engine has not started'); },
};
const scope = Object.assign(globalThis, worker);
console.log = console.debug = console.error;
runInThisContext(readFileSync(join(folder, 'engine_bundle.js'), 'utf8'));

/** @type {Port} */
const port = {postMessage: reply => process.stdout.write(Buffer.from(reply))};
scope.onmessage({data: port});
await setTimeout(0);  // the engine finishes starting in promises of its own
if (port.onmessage === undefined) throw new Error('the engine does not listen');
port.onmessage({data: readFileSync(requests)});
