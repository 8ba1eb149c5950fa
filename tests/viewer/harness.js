// The traces, the command and its server, as the tests use them.

import assert from 'node:assert/strict';
import {spawn, spawnSync} from 'node:child_process';
import {once} from 'node:events';
import {mkdtempSync, rmSync} from 'node:fs';
import {connect, createServer} from 'node:net';
import {tmpdir} from 'node:os';
import {join} from 'node:path';
import {createInterface} from 'node:readline';
import {fileURLToPath} from 'node:url';

/** @import {TestContext} from 'node:test' */

/** @param {string} name */
export function program(name) {
  return join(process.env.WEFT_BIN ?? '', name);
}

/** Commands run in this folder, which has the traces of traces.cpp. */
export const folder = mkdtempSync(join(tmpdir(), 'weft-view-'));
process.on('exit', () => rmSync(folder, {recursive: true, force: true}));
assert.equal(spawnSync(program('viewer-traces'), [folder]).status, 0);

// No test may start the desktop's browser.
for (const name of ['BROWSER', 'DISPLAY', 'WAYLAND_DISPLAY', 'SSH_CONNECTION']) delete process.env[name];

/** @param {string[]} command */
export function withMpi(command) {
  const wrapper = fileURLToPath(new URL('../support/with-mpi', import.meta.url));
  return spawnSync(wrapper, command, {cwd: folder, encoding: 'utf8'});
}

/** @param {string[]} words @param {Record<string, string>} [environment] */
export function weft(words, environment = {}) {
  return spawnSync(program('weft'), words, {
    cwd: folder,
    encoding: 'utf8',
    maxBuffer: 1 << 28,
    env: {...process.env, ...environment},
  });
}

/**
 * @param {string[]} words
 * @returns {{ns: bigint | null, name: string, file: string, fields: Record<string, unknown>}[]}
 */
export function eventsOf(...words) {
  const lines = weft(['convert', '--to', 'jsonl', ...words])
    .stdout.split('\n')
    .filter(Boolean);
  return lines.map(line => {
    const digits = /^\{"ns":(-?\d+)/.exec(line)?.[1];
    return {...JSON.parse(line), ns: digits ? BigInt(digits) : null};
  });
}

/**
 * @param {string[]} words
 * @returns {{events: number,
 *            spans: {name: string, kind: string, calls: number, inclusive_ns: number, max_ns: number}[],
 *            tree: {path: string[], calls: number, inclusive_ns: number, least_ns: number, most_ns: number}[],
 *            mpi: {matched: number, ranks: {wait_ns: number}[],
 *                  traffic: {from: number, to: number, messages: number, bytes: number}[]}[]}}
 */
export function statsOf(...words) {
  return JSON.parse(weft(['stats', '--json', ...words]).stdout);
}

/**
 * Runs `weft view` until the test ends or calls stop().
 * @param {TestContext} test @param {string[]} words @param {Record<string, string>} [environment]
 */
export async function serve(test, words, environment = {}) {
  const child = spawn(program('weft'), ['view', ...words], {cwd: folder, env: {...process.env, ...environment}});
  let messages = '';
  child.stderr.on('data', data => (messages += data));
  const closed = once(child, 'close');
  async function stop() {
    if (!child.killed) child.kill('SIGINT');
    const [status] = await closed;
    assert.doesNotMatch(messages, /Sanitizer|runtime error/);
    assert.notEqual(status, null, messages);
    return {status, messages};
  }
  test.after(stop);
  const {value: address} = await createInterface(child.stdout)[Symbol.asyncIterator]().next();
  assert.ok(address, messages);
  return {address: String(address), stop};
}

/**
 * A tunnel to the server that can be cut, or that holds its answers back.
 * @param {TestContext} test @param {string} address
 */
export async function tunnelTo(test, address) {
  const url = new URL(address);
  const serverPort = Number(url.port);
  /** @type {Set<[import('node:net').Socket, import('node:net').Socket]>} */
  const pairs = new Set();
  let mode = 'open';
  const tunnel = createServer(client => {
    if (mode === 'cut') return client.destroy();
    const server = connect(serverPort, url.hostname);
    pairs.add([client, server]);
    for (const socket of [client, server]) socket.on('error', () => [client, server].forEach(end => end.destroy()));
    client.pipe(server);
    if (mode === 'open') server.pipe(client);
  });
  /** @param {'open' | 'cut' | 'stalled'} next */
  function set(next) {
    mode = next;
    for (const [client, server] of pairs) {
      server.unpipe(client);
      if (mode === 'open') server.pipe(client);
      if (mode === 'cut') [client, server].forEach(end => end.destroy());
    }
  }
  test.after(() => {
    set('cut');
    tunnel.close();
  });
  await once(tunnel.listen(0, url.hostname), 'listening');
  url.port = String(/** @type {import('node:net').AddressInfo} */ (tunnel.address()).port);
  return {address: url.href, set};
}
