// `weft view` without a browser: whom it answers, how it ends, and its pictures.

import assert from 'node:assert/strict';
import {spawnSync} from 'node:child_process';
import {existsSync, readFileSync, readdirSync, statSync, writeFileSync} from 'node:fs';
import {request} from 'node:http';
import {join} from 'node:path';
import {test} from 'node:test';
import {setTimeout as sleep} from 'node:timers/promises';

import {folder, serve, statsOf, weft} from './harness.js';

/**
 * @param {string} address @param {import('node:http').RequestOptions} [options]
 * @returns {Promise<{status?: number, headers: import('node:http').IncomingHttpHeaders, body: string}>}
 */
function get(address, options = {}) {
  return new Promise((resolve, reject) => {
    request(address, {agent: false, ...options}, async response => {
      let body = '';
      for await (const part of response) body += part;
      resolve({status: response.statusCode, headers: response.headers, body});
    })
      .on('error', reject)
      .end();
  });
}

/** @param {string} address */
async function summaryWhenDone(address) {
  for (; ; await sleep(10)) {
    const summary = JSON.parse((await get(`${address}api/summary`)).body);
    if (summary.done) return summary;
  }
}

test('only a request with the token and a loopback Host is answered', async t => {
  const {address} = await serve(t, ['steps']);
  assert.match(address, /^http:\/\/127\.0\.0\.1:\d+\/[0-9a-f]{32}\/$/);
  const {origin, pathname, port} = new URL(address);
  const page = await get(address);
  assert.match(page.body, /<title>Weft/);
  assert.match(String(page.headers['content-security-policy']), /^default-src 'self';/);
  assert.equal((await get(address.slice(0, -1))).headers.location, pathname);

  const nearMiss = pathname.replace(/.\/$/, 'x/');
  for (const path of ['/', '/main.js', '/api/summary', nearMiss, `${nearMiss}api/summary`, pathname.slice(0, 20)])
    assert.equal((await get(origin + path)).status, 403, path);
  for (const host of ['example.test', `example.test:${port}`, 'localhost.example.test', '127.0.0.1.example.test:80'])
    assert.equal((await get(address, {headers: {host}})).status, 403, host);
  for (const host of ['localhost:1234', '[::1]:1234', '127.0.0.1'])
    assert.equal((await get(address, {headers: {host}})).status, 200, `a tunnel's ${host}`);
  assert.equal((await get(address, {method: 'DELETE'})).status, 405);
  assert.equal((await get(`${address}metadata`)).status, 404);
  assert.notEqual(new URL((await serve(t, ['steps'])).address).pathname, pathname);
});

test('a bad question gets its cause', async t => {
  const {address} = await serve(t, ['steps']);
  await summaryWhenDone(address);
  for (const [question, cause] of [
    ['scene?begin=5&end=4&columns=9&lanes=0', 'ends before it begins'],
    ['scene?begin=5&end=5&columns=9&lanes=0', 'no width'],
    ['scene?begin=0&end=9&columns=99999&lanes=0', '`columns` must be a whole number below 8193'],
    ['scene?begin=0&end=9&columns=9&lanes=0-3', '`lanes` must be a whole number below 3'],
    ['scene?begin=-1&end=9&columns=9', '`begin` must be'],
    ['at?lane=0&position=99999999999999999999', '`position` must be'],
    ['event?lane=0&position=0&row=2', '`row` must be a whole number below 2'],
    ['events?begin=0&end=9&from=0&count=1&where=nme', 'did you mean `name`'],
    ['measure?measure=luck', '`measure` must be'],
    ['links?lane=3&begin=0&end=9', '`lane` must be a whole number below 3'],
    ['earlier?begin=0&end=9&until=99&count=1', '`until` must be a whole number below 38'],
    ['search?where=%28', 'expected'],
    ['statistics?where=nme', 'did you mean `name`'],
  ]) {
    const {status, body} = await get(`${address}api/${question}`);
    assert.deepEqual([status, body.includes(cause)], [400, true], `${question}: ${body}`);
  }
});

test('statistics have the form and the figures of `weft stats --json`', async t => {
  const {address} = await serve(t, ['steps']);
  const {stats, spanColors} = JSON.parse((await get(`${address}api/statistics`)).body);
  const expected = statsOf('steps');
  assert.ok(expected.spans.length > 0 && spanColors.length === expected.spans.length);
  assert.deepEqual(stats, {...expected, spans: expected.spans.map(span => ({...span, by_owner: []}))});
});

test('pages that ask for statistics at once all get them, while the insights are found', async t => {
  const {address} = await serve(t, ['slow']);
  await summaryWhenDone(address);
  const ends = [5_000_000, 20_000_000, 45_000_000, 70_000_000];
  const questions = ends.map(end => `statistics?begin=0&end=${end}&asker=${end}`);
  const answers = await Promise.all([...questions, 'insights'].map(question => get(`${address}api/${question}`)));
  assert.deepEqual(
    ends.map((_, index) => JSON.parse(answers[index].body).stats.events),
    ends.map(end => statsOf('--end', `+${end}ns`, 'slow').events),
  );
  assert.ok((await summaryWhenDone(address)).hasWaits);
});

test('what the index knows of a range is what `weft stats` says', async t => {
  const real = join(process.env.WEFT_CORPUS ?? '', 'babeltrace/lttng-tracefile-rotation/trace');
  for (const trace of ['steps', 'kernel', 'awkward', 'chain', ...[real].filter(existsSync)]) {
    const {address} = await serve(t, [trace]);
    const {origin, end: last} = await summaryWhenDone(address);
    for (const [from, to] of [
      [0n, 100n],
      [13n, 50n],
      [37n, 38n],
      [50n, 91n],
    ]) {
      const [begin, end] = [from, to].map(percent => (BigInt(last) * percent) / 100n);
      const {spans} = statsOf('--begin', `${BigInt(origin) + begin}ns`, '--end', `${BigInt(origin) + end}ns`, trace);
      /** @type {{label: {name: string}, calls: number, inclusive: string, longest: string}[]} */
      const names = JSON.parse((await get(`${address}api/preview?begin=${begin}&end=${end}`)).body);
      const saysAny = (/** @type {string} */ line) => !line.endsWith(' 0 0 0');
      assert.deepEqual(
        names
          .map(({label, calls, inclusive, longest}) => `${label.name} ${calls} ${inclusive} ${longest}`)
          .filter(saysAny)
          .sort(),
        spans
          .map(span => `${span.name} ${span.calls} ${span.inclusive_ns} ${span.max_ns ?? 0}`)
          .filter(saysAny)
          .sort(),
      );
    }
  }
  const {address} = await serve(t, ['--begin', '+1ms', 'steps']);
  await summaryWhenDone(address);
  assert.equal((await get(`${address}api/preview`)).body, 'null');
});

test('--port is used, and refused if it is taken', async t => {
  assert.equal(weft(['view', '--port', '70000', 'steps']).status, 2);
  // Another program may take the port between the two servers.
  for (let attempt = 1; ; ++attempt) {
    const first = await serve(t, ['steps']);
    const {port} = new URL(first.address);
    const second = weft(['view', '--port', port, 'steps']);
    assert.deepEqual([second.status, second.stdout], [1, '']);
    assert.match(second.stderr, new RegExp(`cannot listen on 127.0.0.1:${port}: Address already in use`));

    await first.stop();
    const third = await serve(t, ['--port', port, 'steps']).catch(error => assert.ok(attempt < 3, error));
    if (!third) continue;
    assert.equal(new URL(third.address).port, port);
    assert.equal((await get(third.address)).status, 200);
    return;
  }
});

test('the browser gets an address without the token, which leads only its own user to the page', async t => {
  const [script, log] = [join(folder, 'browser'), join(folder, 'opened')];
  writeFileSync(script, '#!/bin/sh\necho "$1" >opened.new && mv opened.new opened\n', {mode: 0o755});
  const quiet = await serve(t, ['--no-open', 'steps'], {BROWSER: join(folder, 'absent')});
  await summaryWhenDone(quiet.address);
  assert.doesNotMatch((await quiet.stop()).messages, /browser/);

  const {address} = await serve(t, ['steps'], {BROWSER: script});
  while (!existsSync(log)) await sleep(10);
  const opened = readFileSync(log, 'utf8').trim();
  const {pathname} = new URL(address);
  assert.ok(!opened.includes(pathname.slice(1, -1)));
  assert.equal((await get(opened)).headers.location, pathname);

  // Only root can be another user.
  if (process.getuid?.() !== 0) return;
  const askForStatus =
    'http.get(process.argv[1], {agent: false}, response => console.log(response.resume().statusCode))';
  const other = spawnSync(process.execPath, ['--eval', askForStatus, opened], {uid: 65534, cwd: '/', encoding: 'utf8'});
  if (!other.error) assert.equal(other.stdout, '403\n');
});

test('a desktop opens the page with its own program', async t => {
  writeFileSync(join(folder, 'xdg-open'), '#!/bin/sh\ntouch on-desktop\n', {mode: 0o755});
  await serve(t, ['steps'], {DISPLAY: ':0', PATH: `${folder}:${process.env.PATH}`});
  for (let tries = 0; tries < 3000 && !existsSync(join(folder, 'on-desktop')); ++tries) await sleep(10);
  assert.ok(existsSync(join(folder, 'on-desktop')));
});

test('a remote user is told of the tunnel, and a missing browser is no failure', async t => {
  const {address, stop} = await serve(t, ['steps'], {SSH_CONNECTION: 'yes', BROWSER: join(folder, 'absent')});
  await summaryWhenDone(address);
  const {port} = new URL(address);
  const {status, messages} = await stop();
  assert.equal(status, 0);
  assert.match(messages, new RegExp(`ssh -N -L ${port}:127.0.0.1:${port} `));
  assert.match(messages, /cannot start the browser/);
});

test('damage is reported as by the other commands, and the trace is left as it was', async t => {
  const trace = join(folder, 'damaged');
  const listing = () => ['', ...readdirSync(trace)].map(name => [name, statSync(join(trace, name)).mtimeMs]);
  const before = listing();
  const {address, stop} = await serve(t, ['damaged']);
  await summaryWhenDone(address);
  await get(`${address}api/statistics`);
  const {status, messages} = await stop();
  assert.equal(status, 1);
  assert.ok(messages.endsWith(weft(['check', 'damaged']).stderr), messages);
  assert.deepEqual(listing(), before);
});

test('the selection options and --span apply', async t => {
  const {address} = await serve(t, ['--stream', '1', '--end', '+150ns', '--span', 'tick,tock', 'damaged']);
  const {events, lanes} = await summaryWhenDone(address);
  assert.deepEqual([events, lanes.length, lanes[0].name, lanes[0].rows > 0], [8, 1, 'lossy', true]);
});

test('a mistake ends the command before it serves', () => {
  for (const [status, words] of /** @type {const} */ ([
    [1, ['absent']],
    [2, ['--where', 'nme', 'steps']],
    [2, ['--span', 'a,b', 'steps']],
    [2, ['--output', 'picture.png', 'steps']],
    [2, ['--compare', 'steps']],
    [2, ['--compare', '--output', 'p.svg', 'steps', 'steps']],
    [2, ['--output', 'p.svg', '--port', '1', 'steps']],
  ])) {
    const result = weft(['view', ...words]);
    assert.deepEqual([result.status, result.stdout], [status, ''], result.stderr);
  }
});

test('a picture has the lanes, spans, messages and losses', () => {
  const picture = (/** @type {string} */ trace) => weft(['view', '--output', '-', trace]).stdout;
  const count = (/** @type {string} */ text, /** @type {string} */ part) => text.split(part).length - 1;
  const steps = picture('steps');
  // Each name is also in the legend.
  assert.deepEqual(
    ['>rank 2<', '>step<', '>compute<', '37 events over 1.700 ms'].map(part => count(steps, part)),
    [1, 7, 7, 1],
  );
  assert.equal(count(picture('late'), 'class="arrow"'), statsOf('late').mpi[0].matched);
  assert.equal(count(picture('late'), 'class="waiting"'), 3);
  assert.equal(count(picture('damaged'), 'class="loss"'), 3);
  assert.match(picture('empty'), />0 events</);
  assert.match(picture('clockless'), /no clock/);
  assert.match(picture('many'), />rank 0<.*>rank 196</s);
});

test('the picture of a range has the lanes, spans and arrows that the page has', async t => {
  const {address} = await serve(t, ['late']);
  await summaryWhenDone(address);
  for (const [from, to] of [
    [30, 33],
    [21, 75],
    [5, 21],
    [71, 100],
  ]) {
    const question = `scene?begin=${from * 1e6 - 1e5}&end=${to * 1e6 - 1e5}&columns=1000&lanes=0-2`;
    /** @type {import('../../src/viewer/page/api.js').Scene} */
    const scene = JSON.parse((await get(`${address}api/${question}`)).body);
    const picture = weft([
      'view',
      '--output',
      '-',
      '--begin',
      `+${from * 1000 - 100}us`,
      '--end',
      `+${to * 1000 - 100}us`,
      'late',
    ]).stdout;
    const legend = [...picture.matchAll(/height="10" [^>]*>\n<text[^>]*>(MPI_\w+)/g)].map(([, name]) => name);
    assert.deepEqual(
      [picture.match(/>rank \d</g)?.length, picture.split('class="arrow"').length - 1, legend.sort()],
      [3, scene.arrows.length, scene.legend.map(label => scene.labels[label].name).sort()],
    );
  }
});

test('a picture replaces a file only with --force, and never goes into the trace', () => {
  const path = join(folder, 'picture.svg');
  writeFileSync(path, 'mine');
  assert.match(weft(['view', '--output', path, 'steps']).stderr, /--force replaces it/);
  assert.equal(readFileSync(path, 'utf8'), 'mine');
  assert.equal(weft(['view', '--force', '--output', path, 'steps']).status, 0);
  assert.match(readFileSync(path, 'utf8'), /^<svg.*<\/svg>\n$/s);
  assert.equal(weft(['view', '--output', 'steps/picture.svg', 'steps']).status, 1);
  assert.ok(!existsSync(join(folder, 'steps/picture.svg')));
});
