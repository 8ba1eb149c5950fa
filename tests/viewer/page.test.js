// What the page shows is compared with what the command line says of the same trace.

import assert from 'node:assert/strict';
import {existsSync} from 'node:fs';
import {join} from 'node:path';
import {test} from 'node:test';

import {checkStatistics, checkTable, grouped, nsIn, numberIn, optionsFor} from './checks.js';
import {eventsOf, program, statsOf, weft, withMpi} from './harness.js';
import {ViewerPage, launchBrowser} from './viewer_page.js';

/** @import {TestContext} from 'node:test' */

const browser = await launchBrowser();

/** @param {TestContext} t @param {string[]} words */
const open = (t, ...words) => ViewerPage.open(t, browser, ...words);

/**
 * Loads, filters, clicks a row, zooms, and adds up.
 * @param {TestContext} t @param {string} trace @param {string} where
 */
async function tour(t, trace, where) {
  const viewer = await open(t, trace);
  assert.ok((await viewer.text('#facts')).startsWith(`${grouped(statsOf(trace).events)} events`));
  await checkTable(viewer, trace);

  await viewer.filter(where);
  const matches = await checkTable(viewer, '--where', where, trace);
  assert.equal(await viewer.text('#matches'), `${grouped(matches.length)} in the trace`);
  await viewer.click('#event-rows tr:nth-child(2)');
  const {ns, File} = await viewer.facts();
  assert.deepEqual([ns, File.split(',')[0]], [String(matches[1].ns), matches[1].file]);

  await viewer.filter('');
  await viewer.press('Escape');
  const {origin, lanes, ...before} = await viewer.state();
  await viewer.wheel(await viewer.pointOf(lanes[0], 0, BigInt(ns) - origin), -2);
  const after = await viewer.state();
  assert.ok(2n * (after.end - after.begin) < before.end - before.begin);
  await checkTable(viewer, trace);
  await viewer.click('#tab-statistics');
  await checkStatistics(viewer, ...(await optionsFor(viewer)), trace);
  await viewer.click('#tab-events');
  await viewer.click('#zoom-all');
  return viewer;
}

/**
 * Zooms to a thread's turn on a CPU, and clicks it.
 * @param {ViewerPage} viewer @param {string} trace
 */
async function checkRunningThread(viewer, trace) {
  const {origin} = await viewer.state();
  const switches = eventsOf('--event', 'sched_switch', '--where', 'cpu_id == 0', trace);
  const index = switches.findIndex(event => event.fields.next_tid !== 0);
  const [begin, end] = [index, index + 1].map(at => (switches[at].ns ?? 0n) - origin);
  await viewer.page.evaluate(hash => (location.hash = hash), `view=${begin}-${end + (end - begin)}`);
  await viewer.settle();
  const {title, Duration} = await viewer.clickAt(await viewer.pointOf('CPU 0', 0, (begin + end) / 2n));
  const {next_comm: name, next_tid: id} = switches[index].fields;
  assert.deepEqual([title, nsIn(Duration)], [`${name} [${id}] · running`, end - begin]);
}

/** @param {TestContext} t @param {string} path */
function skipsWithout(t, path) {
  if (!existsSync(path)) t.skip(`${path} is missing`);
  return !existsSync(path);
}

await test('the MPI demo', async t => {
  if (!process.env.CI && skipsWithout(t, program('halo'))) return;
  const job = [process.env.WEFT_MPIEXEC ?? '', '-n', '4', program('halo'), 'halo'];
  const recorded = withMpi([program('weft'), 'record', '--output', 'halo', '--', ...job]);
  assert.equal(recorded.status, 0, recorded.stderr);
  const viewer = await tour(t, 'halo', 'event.name == "mpi:send" and peer == 3');
  assert.deepEqual((await viewer.state()).lanes, ['rank 0', 'rank 1', 'rank 2', 'rank 3']);
  const [{matched, traffic}] = statsOf('halo').mpi;
  assert.ok((await viewer.text('#facts')).includes(`${matched} messages`));

  // A fixed sequence that looks random. The trace's times differ from run to run anyway.
  const {begin: first, end: last, origin} = await viewer.state();
  for (let round = 1n; round <= 3n; ++round) {
    const begin = first + ((last - first) * ((round * 389n) % 700n)) / 1000n;
    const range = {begin, end: begin + ((last - first) * (((round * 173n) % 290n) + 1n)) / 1000n};
    const options = await optionsFor(viewer, range);
    await viewer.go(`view=${range.begin}-${range.end}&tab=statistics`);
    await checkStatistics(viewer, ...options, 'halo');
    const picture = weft(['view', '--output', '-', ...options, 'halo']).stdout;
    const expected = statsOf(...options, 'halo');
    assert.ok(picture.includes(`>${grouped(expected.events)} event`), `${origin} ${options}`);
    const waited = await viewer.answer('measure', {measure: 'waiting', ...range});
    const sum = (/** @type {(string | number)[]} */ times) =>
      times.reduce((/** @type {number} */ all, ns) => all + Number(ns), 0);
    assert.equal(sum(waited), sum(expected.mpi.flatMap(job => job.ranks.map(rank => rank.wait_ns))));
  }
  await viewer.go('tab=events');

  await viewer.click('#tab-messages');
  const box = await viewer.page.locator('.matrix canvas').boundingBox();
  assert.ok(box);
  // The last column of the first row.
  const cell = {x: box.x + box.width - 24, y: box.y + 44};
  const pair = traffic.find(({from, to}) => from === 0 && to === 3);
  assert.deepEqual(await viewer.hover(cell), {
    title: 'From rank 0 to rank 3',
    Messages: String(pair?.messages),
    Bytes: String(pair?.bytes),
  });
  await viewer.clickAt(cell);
  assert.equal(await viewer.text('#matches'), `${pair?.messages} in the trace`);
});

await test('an LTTng kernel trace', async t => {
  const trace = join(process.env.WEFT_CORPUS ?? '', 'babeltrace/lttng-tracefile-rotation/trace');
  if (skipsWithout(t, trace)) return;
  await checkRunningThread(await tour(t, trace, 'next_tid > 100'), trace);
});

await test('the RTEMS sample', async t => {
  const dump = join(process.env.WEFT_SAMPLES ?? '', 'rtems-v9-console.txt');
  if (skipsWithout(t, dump)) return;
  assert.equal(weft(['import', 'rtems', '--output', 'rtems', dump]).status, 0);
  await checkRunningThread(await tour(t, 'rtems', 'prev_tid == 0'), 'rtems');
});

await test('a thread keeps its system call from one CPU to the next', async t => {
  const viewer = await open(t, 'kernel');
  assert.deepEqual((await viewer.state()).lanes, ['CPU 0', 'CPU 1', 'editor [1]', 'compiler [2]']);
  assert.equal((await viewer.hover(await viewer.pointOf('CPU 1', 0, 5000n))).title, 'editor [1] · running');
  const {title, Duration, fd} = await viewer.clickAt(await viewer.pointOf('editor [1]', 0, 3500n));
  assert.deepEqual([title, Duration, fd], ['read · system call', '5 µs', '3']);
  assert.equal((await viewer.hover(await viewer.pointOf('editor [1]', 'running', 5000n))).Duration, '3 µs');
  await checkRunningThread(viewer, 'kernel');
});

await test('a damaged trace', async t => {
  const viewer = await tour(t, 'damaged', 'n >= 100');
  const hurt = await viewer.clickAt(await viewer.pointOf('hurt', 'marks', 150n));
  assert.deepEqual([hurt.Cause, hurt.After, hurt.Before], ['the file is damaged', '+0.000000100s', '+0.000000200s']);
  assert.equal(
    (await viewer.clickAt(await viewer.pointOf('lossy', 'marks', 170n))).Cause,
    'the tracer discarded 7 events',
  );
  await viewer.click('#tab-problems');
  assert.deepEqual(
    await viewer.page.locator('#problems p').allTextContents(),
    weft(['check', 'damaged']).stderr.replaceAll('`', '').trim().split('\n'),
  );
});

await test('a trace without a clock', async t => {
  const viewer = await open(t, 'clockless');
  const rowsFor = (/** @type {ReturnType<typeof eventsOf>} */ events) =>
    events.map(({fields}) => `square=${fields.square}`);
  const shown = async () => (await viewer.cells()).map(row => row[3]);
  const all = rowsFor(eventsOf('clockless'));
  assert.match(await viewer.text('#facts'), /^50 events.*no clock/);
  assert.deepEqual(await shown(), all);
  const {At, square} = await viewer.clickAt(await viewer.pointOf('stream', 'marks', 20n));
  assert.deepEqual([At, square], ['#20', '400']);
  await viewer.press('Escape', 'w');
  const {begin, end} = await viewer.state();
  assert.deepEqual([end - begin, await shown()], [32n, all.slice(Number(begin), Number(end) + 1)]);
  await viewer.press('0');
  await viewer.filter('square > 2000');
  assert.deepEqual(await shown(), rowsFor(eventsOf('--where', 'square > 2000', 'clockless')));
  await viewer.click('#tab-statistics');
  await checkStatistics(viewer, '--where', 'square > 2000', 'clockless');
});

await test('an empty trace', async t => {
  const viewer = await open(t, 'empty');
  assert.deepEqual(
    [await viewer.text('#facts'), await viewer.text('#no-events')],
    ['0 events', 'There are no events to show.'],
  );
  await viewer.wheel({x: 600, y: 200}, -1);
  assert.equal((await viewer.clickAt({x: 600, y: 200})).title, 'Nothing is selected');
  await viewer.press('ArrowDown', 'n', 'c');
  await viewer.filter('n == 1');
  assert.deepEqual([await viewer.cells(), await viewer.text('#matches')], [[], '0 in the trace']);
  await viewer.click('#tab-statistics');
  await checkStatistics(viewer, 'empty');
});

await test('spans are drawn in their colours, and the table and the timeline follow each other', async t => {
  const viewer = await open(t, 'steps');
  const picture = weft(['view', '--output', '-', 'steps']).stdout;
  const colorInPicture = (/** @type {string} */ name) =>
    new RegExp(`fill="(#\\w+)"/>\n<text[^>]*>${name}<`).exec(picture)?.[1];
  const point = await viewer.pointOf('rank 2', 1, 1_500_000n);
  assert.equal(await viewer.colorAt(point), colorInPicture('compute'));
  assert.equal(await viewer.colorAt(await viewer.pointOf('rank 0', 1, 1_500_000n)), colorInPicture('wait'));

  const {title, Duration, Inside, ns, UTC} = await viewer.clickAt(point);
  assert.deepEqual(
    [title, Duration, Inside, ns, UTC],
    ['compute · region', '600 µs', 'step', '1700000000125466789', '2023-11-14 22:13:20.125466789'],
  );
  assert.deepEqual(await viewer.cells('#event-rows [aria-selected]'), [
    ['+0.001010000s', 'rank 2', 'region_enter', 'name="compute"'],
  ]);
  await viewer.click('#event-rows tr:has-text("rank 1"):has-text("region_exit"):has-text("wait")');
  const wait = await viewer.facts();
  assert.deepEqual([wait.title, wait.Lane, wait.Duration], ['wait · region', 'rank 1', '330 µs']);
  assert.equal((await viewer.clickAt(await viewer.pointOf('rank 1', 'marks', 1_700_001n))).bytes, '9007199254740993');

  await viewer.filter('nme == 1');
  assert.equal(
    `weft: ${await viewer.text('#filter-error')}`,
    weft(['--where', 'nme == 1', 'steps']).stderr.replaceAll('`', '').split('\n')[0],
  );
  await checkTable(viewer, 'steps');
});

await test('the mouse selects a range, pans, and moves the view on the overview', async t => {
  const viewer = await open(t, 'steps');
  const rulerY = ((await viewer.page.locator('#ruler').boundingBox())?.y ?? 0) + 10;
  const xOf = async (/** @type {bigint} */ position) => (await viewer.pointOf('rank 0', 0, position)).x;
  const [left, right] = [await xOf(800_000n), await xOf(1_400_000n)];
  const isNear = (/** @type {bigint} */ a, /** @type {bigint} */ b) =>
    assert.ok(Math.abs(Number(a - b)) < 4000, `${a} ${b}`);
  await viewer.drag({x: left, y: rulerY}, right);
  const {range} = await viewer.state();
  isNear(range?.begin ?? 0n, 800_000n);
  await checkStatistics(viewer, ...(await optionsFor(viewer, range)), 'steps');

  await viewer.drag({x: left, y: rulerY - 30}, right);
  isNear((await viewer.state()).end, 1_400_000n);
  await viewer.drag(await viewer.pointOf('rank 0', 0, 900_000n), await xOf(1_000_000n));
  isNear((await viewer.state()).begin, 700_000n);
});

await test('the keys alone reach a single nanosecond, and a link brings the view back', async t => {
  const viewer = await open(t, 'steps');
  await viewer.press('ArrowDown', 'ArrowDown', 'n');
  assert.equal((await viewer.facts()).title, 'wait · region');
  await viewer.press('m', 'f', '/');
  await viewer.page.keyboard.type('name == "wait"');
  await viewer.press('Enter');
  const look = async () => [
    await viewer.state(),
    await viewer.facts(),
    await viewer.cells(),
    await viewer.text('#statistics'),
    await viewer.page.inputValue('#filter'),
  ];
  const before = await look();
  await viewer.page.reload();
  await viewer.settle();
  assert.deepEqual(await look(), before);

  for (let step = 0; step < 40; ++step) await viewer.page.keyboard.press('+');
  const near = await viewer.state();
  await viewer.press('ArrowRight');
  assert.deepEqual([near.end - near.begin, (await viewer.state()).begin - near.begin], [10n, 2n]);

  const background = () => viewer.page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const light = await background();
  await viewer.press('t');
  assert.deepEqual([light, await background()], ['rgb(255, 255, 255)', 'rgb(20, 23, 28)']);
});

await test('an arrow says what its message was', async t => {
  const viewer = await open(t, 'late');
  const {origin} = await viewer.state();
  const [sent, received] = eventsOf('--event', 'mpi:send,mpi:receive', 'late')
    .slice(-2)
    .map(({ns}) => (ns ?? 0n) - origin);
  const [from, to] = [await viewer.pointOf('rank 1', 0, sent), await viewer.pointOf('rank 0', 0, received)];
  const {title, Sent, Received} = await viewer.clickAt({x: (from.x + to.x) / 2, y: (from.y + to.y) / 2});
  assert.deepEqual([title, numberIn(Sent), numberIn(Received)], ['Message from rank 1 to rank 0', sent, received]);
});

await test('many ranks are compact, and the table grows as it is scrolled', async t => {
  const viewer = await open(t, 'many');
  assert.equal(await viewer.page.getAttribute('#compact', 'aria-pressed'), 'true');
  const point = await viewer.pointOf('rank 150', 0, 7500n);
  assert.equal(await viewer.colorAt(point), await viewer.colorAt(await viewer.pointOf('rank 3', 0, 2000n)));
  assert.notEqual(await viewer.colorAt(point), await viewer.colorAt(await viewer.pointOf('rank 3', 0, 7500n)));
  await viewer.page.focus('#event-table');
  await viewer.press('End');
  assert.equal((await viewer.cells()).length, 200);
  await checkTable(viewer, 'many');

  await viewer.clickAt({x: 30, y: Math.floor(point.y)});
  await viewer.page.reload();
  await viewer.settle();
  await viewer.press('Escape');
  assert.equal((await viewer.clickAt(await viewer.pointOf('rank 152', 0, 32_000n))).Duration, '8.04 µs');
  assert.deepEqual(await viewer.cells('#event-rows [aria-selected]'), [
    ['+0.000030000s', 'rank 152', 'region_enter', 'name="work"'],
  ]);
});

await test('ranks share pixels to fit a low window', async t => {
  const viewer = await open(t, 'many');
  const colorsOf = async (/** @type {string} */ lane) => [
    await viewer.colorAt(await viewer.pointOf(lane, 0, 2000n)),
    await viewer.colorAt(await viewer.pointOf(lane, 0, 9500n)),
  ];
  const [busy, idle] = await colorsOf('rank 195');
  await viewer.page.setViewportSize({width: 1200, height: 420});
  await viewer.settle();
  assert.ok(await viewer.page.$eval('#lanes', lanes => lanes.clientHeight < 200 && lanes.scrollHeight < 200));
  assert.notEqual(busy, idle);
  assert.deepEqual(await colorsOf('rank 195'), [busy, idle]);
});

await test('text from a trace stays text, on the page and in the picture', async t => {
  const viewer = await open(t, '<i>markup');
  const point = await viewer.pointOf('rank 0', 0, 400n);
  assert.match((await viewer.clickAt(point)).title, /^<img src=x onerror="document.title='run'">&amp;]]>/);
  await viewer.hover({...point, x: point.x + 9});
  assert.deepEqual((await viewer.cells())[1].slice(2), ['<script>alert(1)</script>', 'text="<b>bold</b>"']);
  await viewer.click('#tab-statistics');
  assert.deepEqual(
    [await viewer.page.title(), await viewer.page.locator('body :is(img, script, i, td b)').count()],
    ['<i>markup · Weft', 1],
  );

  const parsed = await viewer.page.evaluate(
    text => {
      // Without the style sheet, of which the page's policy would complain.
      const picture = new DOMParser().parseFromString(text.replace(/<style>.*<\/style>/s, ''), 'image/svg+xml');
      return {
        foreign: picture.querySelectorAll('parsererror, img, script, i').length,
        text: picture.documentElement.textContent,
      };
    },
    weft(['view', '--output', '-', '<i>markup']).stdout,
  );
  assert.equal(parsed.foreign, 0);
  assert.ok(parsed.text.includes('>&amp;]]>\\x01\ufffd\ufffd'));
});

await browser.close();
