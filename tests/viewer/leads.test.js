// The ways from a finding to its cause: waits, links, the call tree, histograms, the order of lanes, and comparisons.

import assert from 'node:assert/strict';
import {test} from 'node:test';

import {checkStatistics, nsIn} from './checks.js';
import {serve, statsOf, weft} from './harness.js';
import {ViewerPage, launchBrowser} from './viewer_page.js';

/** @import {TestContext} from 'node:test' */

const browser = await launchBrowser();
const ms = 1_000_000n;

/** @param {TestContext} t @param {string[]} words */
async function open(t, ...words) {
  const viewer = await ViewerPage.visit(t, browser, () => serve(t, ['--no-open', ...words]));
  await viewer.settle();
  return viewer;
}

/** @param {ViewerPage} viewer */
async function selected(viewer) {
  const {title, Lane} = await viewer.facts();
  return `${title} on ${Lane}`;
}

await test('the page opens with the findings, and each leads to its own wait', async t => {
  const viewer = await open(t, 'late');
  const report = weft(['stats', 'late']).stdout.replace(/\s+/g, ' ');
  const sentences = await viewer.page.locator('#findings p').allTextContents();
  assert.ok(await viewer.page.isVisible('.finding'));
  assert.deepEqual([sentences.length > 2, sentences.filter(text => !report.includes(text))], [true, []]);

  await viewer.click('.finding:has-text("and MPI_Send")');
  assert.equal(await selected(viewer), 'MPI_Recv · region on rank 0');
  assert.match(await viewer.text('#details'), /Waiting: 50 ms, because of rank 1.*mpi:post.*mpi:receive/);
  assert.notEqual(
    await viewer.colorAt(await viewer.pointOf('rank 0', 'running', 50n * ms)),
    await viewer.colorAt(await viewer.pointOf('rank 0', 'running', 75n * ms)),
  );
  await viewer.click('#tab-messages');
  await viewer.click('.waits tr:has-text("MPI_Allreduce"):has-text("rank 2") button');
  assert.equal(await selected(viewer), 'MPI_Allreduce · region on rank 2');
});

await test('a chain of waits leads to its cause, and a receive to its send and back', async t => {
  const viewer = await open(t, 'chain');
  await viewer.clickAt(await viewer.pointOf('rank 0', 0, 30n * ms));
  assert.deepEqual(await viewer.page.locator('#chain li').allTextContents(), [
    'rank 0 waits 80.000 ms for rank 1 · late sender',
    'rank 1 waits 77.000 ms for rank 2 · late sender',
  ]);
  await viewer.press('g');
  assert.equal(await selected(viewer), 'MPI_Send · region on rank 1');
  await viewer.press('g');
  assert.equal(await selected(viewer), 'MPI_Recv · region on rank 0');
  await viewer.press('b');
  assert.equal(await selected(viewer), 'MPI_Send · region on rank 1');

  await viewer.page.selectOption('#lane-sort', 'critical');
  await viewer.settle();
  assert.deepEqual(await viewer.shownLanes(), ['rank 2', 'rank 0', 'rank 1']);
  assert.deepEqual(await viewer.answer('measure', {measure: 'critical'}), ['8000000', '2000000', '79000000']);

  await viewer.click('#tab-messages');
  assert.deepEqual(await viewer.cells('.unmatched tbody tr'), [
    ['never received', '2', '0', '9', '1', '+0.084000000s'],
  ]);
  await viewer.filter('event.name == "mpi:receive"');
  assert.match(await viewer.text('#messages'), /The filter selects no sends/);
});

await test('the call tree follows the range and the lanes, and a name leads to its slowest call', async t => {
  const viewer = await open(t, 'steps');
  const checkTree = async (/** @type {string[]} */ ...options) => {
    const rows = await viewer.page.$$eval('#tree tbody tr', found =>
      found.map(row => [...row.querySelectorAll('td')].map(cell => cell.title || cell.textContent)),
    );
    assert.deepEqual(
      rows.map(([name, calls, inclusive]) => [name, Number(calls), Number(nsIn(inclusive))]),
      statsOf(...options, 'steps').tree.map(node => [node.path.at(-1), node.calls, node.inclusive_ns]),
    );
    return rows;
  };
  await viewer.go('range=200000-1300000&tab=tree');
  const range = ['--begin', '+200us', '--end', '+1300us'];
  const compute = (await checkTree(...range)).find(([name]) => name === 'compute') ?? [];
  assert.deepEqual([compute[5], compute[7]], ['400 µs', '700 µs']);
  const [outer, inner] = await viewer.page.$$eval('.flame', bars => bars.map(bar => bar.getBoundingClientRect().width));
  assert.ok(Math.abs(inner / outer - 1500 / 2250) < 0.01, `${inner} ${outer}`);

  await viewer.page.fill('#lane-search', 'rank 0, rank 1');
  await viewer.click('#only-lanes');
  assert.deepEqual(await viewer.shownLanes(), ['rank 0', 'rank 1']);
  await checkTree(...range, '--stream', '0,1');

  await viewer.go('tab=statistics');
  await viewer.click('#statistics button:text-is("compute")');
  const bins = await viewer.cells('#durations table:first-child tbody tr');
  assert.deepEqual(bins, [
    ['262.144 µs', '524.288 µs', '4', ''],
    ['524.288 µs', '1.049 ms', '2', ''],
  ]);
  await viewer.click('#durations table:last-child tbody tr:first-child button');
  assert.deepEqual([await selected(viewer), (await viewer.facts()).Duration], ['compute · region on rank 2', '600 µs']);
});

await test('one slow rank of 500 stands out, and is pinned beside the one that waits', async t => {
  const viewer = await open(t, 'slow');
  assert.ok(await viewer.page.isVisible('#tab-messages'));
  await viewer.page.selectOption('#lane-sort', 'blamed');
  await viewer.settle();
  assert.equal((await viewer.shownLanes())[0], 'rank 317');
  await viewer.page.selectOption('#lane-sort', 'name');
  await viewer.settle();
  assert.deepEqual((await viewer.shownLanes()).slice(9, 12), ['rank 9', 'rank 10', 'rank 11']);

  // Only rank 317 is out of its call then, so the one pixel of another colour is its own.
  const point = await viewer.pointOf('rank 317', 0, 15n * ms);
  const near = [-2, -1, 0, 1, 2].map(dy => ({x: point.x, y: Math.floor(point.y) + dy}));
  const colors = await Promise.all(near.map(pixel => viewer.colorAt(pixel)));
  await viewer.hover({
    ...near[colors.findIndex(color => colors.indexOf(color) === colors.lastIndexOf(color))],
    x: (await viewer.pointOf('rank 0', 0, 30_500_000n)).x,
  });
  assert.match(await viewer.text('#tooltip'), /rank 317/);

  const {Lane} = await viewer.clickAt(await viewer.pointOf('rank 400', 0, 15n * ms));
  await viewer.press('c');
  const {y} = await viewer.pointOf(Lane, 0, 15n * ms);
  assert.equal((await viewer.hover({x: point.x, y})).Lane, Lane);

  await viewer.click('.finding');
  assert.deepEqual((await viewer.shownLanes()).slice(0, 3), ['rank 0', 'rank 317', 'rank 1']);
  assert.equal(await selected(viewer), 'MPI_Barrier · region on rank 0');
});

await test("a CPU's span leads to its thread, which has states and a waker", async t => {
  const viewer = await open(t, 'wakeup');
  const stateAt = async (/** @type {bigint} */ position) => {
    const {title, Duration} = await viewer.hover(await viewer.pointOf('reader [1]', 'running', position));
    return `${title} ${Duration}`;
  };
  assert.deepEqual([await stateAt(2000n), await stateAt(5000n)], ['blocked · state 3 µs', 'ready · state 2 µs']);
  await viewer.clickAt(await viewer.pointOf('reader [1]', 'running', 2000n));
  assert.equal((await viewer.facts())['Woken by'], 'writer [2]');

  await viewer.clickAt(await viewer.pointOf('CPU 0', 0, 2000n));
  await viewer.press('g');
  assert.equal(await selected(viewer), 'writer [2] · on a CPU on writer [2]');
  await viewer.click('#details button:text-is("Only this lane")');
  await viewer.click('#tab-statistics');
  await checkStatistics(viewer, '--where', 'thread.name == "writer"', 'wakeup');
  await viewer.click('#group');
  assert.deepEqual(await viewer.shownLanes(), ['CPUs:', 'CPU 0', 'others:', 'reader [1]', 'writer [2]']);
});

await test('a counter is a plot with exact values', async t => {
  const viewer = await open(t, 'queue');
  const [high, low] = [1500n, 2500n].map(position => viewer.pointOf('depth of rank 0', 'plot', position));
  assert.deepEqual(
    [(await viewer.hover(await high)).Value, (await viewer.hover(await low)).Value],
    ['9007199254740993', '5'],
  );
  assert.notEqual(await viewer.colorAt(await high), await viewer.colorAt(await low));
});

await test('two runs share an axis, above what has changed', async t => {
  const {page} = await open(t, '--compare', 'late', 'mended');
  const {changes} = JSON.parse(weft(['compare', '--json', 'late', 'mended']).stdout);
  const rows = await page.$$eval('#changes tbody tr', found =>
    found.map(row => [...row.querySelectorAll('td')].map(cell => cell.title)),
  );
  assert.deepEqual(
    rows.map(([, before, after]) => [before, after].map(text => Number(nsIn(text)))),
    changes
      .filter((/** @type {{change_ns: number}} */ change) => change.change_ns !== 0)
      .map((/** @type {Record<string, number>} */ change) => [change.before_ns, change.after_ns]),
  );
  assert.ok(rows.length > 0);
  assert.equal(await page.textContent('#changes b'), weft(['compare', 'late', 'mended']).stdout.split('\n')[0]);

  /** @param {string} text of the frames' titles and of their visible lengths, which are the same */
  const waitForViews = text =>
    page.waitForFunction(wanted => {
      const frames = [...document.querySelectorAll('iframe')].map(frame => frame.contentDocument);
      const describe = (/** @type {Document | null} */ frame) =>
        `${frame?.getElementById('title')?.textContent} ${frame?.getElementById('ruler')?.title}`;
      return frames.map(describe).join() === wanted;
    }, text);
  await waitForViews('late 120.600 ms in view,mended 120.600 ms in view');
  await page.evaluate(() => document.querySelector('iframe')?.contentDocument?.getElementById('zoom-in')?.click());
  await waitForViews('late 80.400 ms in view,mended 80.400 ms in view');
});

await browser.close();
