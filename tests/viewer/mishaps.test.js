// The page with a connection that fails, files that change, and traces that are hard to show.

import assert from 'node:assert/strict';
import {cpSync, mkdirSync, renameSync, truncateSync} from 'node:fs';
import {join} from 'node:path';
import {test} from 'node:test';

import {checkStatistics, checkTable, numberIn, optionsFor} from './checks.js';
import {eventsOf, folder, serve, tunnelTo} from './harness.js';
import {ViewerPage, launchBrowser} from './viewer_page.js';

/** @import {TestContext} from 'node:test' */

const browser = await launchBrowser();

/** @param {TestContext} t @param {string[]} words */
const open = (t, ...words) => ViewerPage.open(t, browser, ...words);

await test('a trace that grows is waited for and followed, with the same zoom, filter and tab', async t => {
  mkdirSync(join(folder, 'growing'));
  const add = (/** @type {string} */ file) => {
    cpSync(join(folder, 'steps', file), join(folder, 'whole-file'));
    renameSync(join(folder, 'whole-file'), join(folder, 'growing', file));
  };
  const start = () => serve(t, ['--no-open', '--follow', 'growing']);
  const viewer = await ViewerPage.visit(t, browser, start, '#view=100000-1200000&tab=statistics&where=name!="wait"');
  await viewer.waitFor('#connection', 'Waiting for the first events');
  for (const file of ['metadata', 'rank-2']) add(file);
  await viewer.waitFor('#facts', '12 events');
  await viewer.waitFor('#matches', '8 in the trace');
  await viewer.settle();
  const options = [...(await optionsFor(viewer)), '--where', 'name!="wait"'];
  await checkStatistics(viewer, ...options, 'growing');

  for (const file of ['rank-0', 'rank-1']) add(file);
  await viewer.waitFor('#facts', '37 events');
  await viewer.waitFor('#matches', '24 in the trace');
  await viewer.settle();
  const {begin, end, lanes} = await viewer.state();
  assert.deepEqual([begin, end, lanes], [100_000n, 1_200_000n, ['rank 0', 'rank 1', 'rank 2']]);
  assert.ok(await viewer.page.isVisible('#statistics'));
  await checkStatistics(viewer, ...options, 'steps');
  await checkTable(viewer, '--where', 'name!="wait"', 'steps');
  await viewer.hover(await viewer.pointOf('rank 0', 1, 500_000n));
  await viewer.waitFor('#tooltip', 'wait · region');
});

await test('the page outlasts a cut and a stall, and pages both ways', async t => {
  const tunnel = await tunnelTo(t, (await serve(t, ['--no-open', 'many'])).address);
  const viewer = await ViewerPage.visit(t, browser, async () => tunnel, '#tab=events');
  await viewer.settle();
  const opacity = () => viewer.page.$eval('#event-table', table => getComputedStyle(table).opacity);

  tunnel.set('cut');
  await viewer.page.$eval('#events', panel => (panel.scrollTop = panel.scrollHeight));
  await viewer.waitFor('#connection', 'weft view does not answer');
  assert.equal(await viewer.text('#events-end'), 'Loading…');
  tunnel.set('open');
  await viewer.settle();
  assert.equal((await viewer.cells()).length, 200);

  tunnel.set('stalled');
  await viewer.page.fill('#filter', 'rank >= 10');
  await viewer.page.keyboard.press('Enter');
  await viewer.waitFor('#connection', 'weft view does not answer');
  assert.notEqual(await opacity(), '1');
  tunnel.set('open');
  await viewer.settle();
  const all = await checkTable(viewer, '--where', 'rank >= 10', 'many');
  assert.equal(await opacity(), '1');
  await viewer.page.waitForSelector('#connection', {state: 'hidden'});

  const rows = await viewer.cells();
  await viewer.clickAt(await viewer.pointOf('rank 3', 0, 32_000n));
  assert.match(await viewer.text('#events-note'), /does not match the filter/);
  assert.deepEqual(await viewer.cells(), rows);

  // The table starts at the selected event, 1,280 rows in.
  await viewer.clickAt(await viewer.pointOf('rank 150', 0, 32_000n));
  await viewer.click('#previous-events');
  assert.deepEqual(
    (await viewer.cells()).slice(0, 200).map(([time, lane]) => [numberIn(time), lane]),
    all.slice(1180, 1380).map(({ns, file}) => [ns, file.replace('-', ' ')]),
  );
});

await test('statistics that take long start with what the index knows', async t => {
  const viewer = await open(t, 'steps');
  await viewer.page.route(/api\/statistics/, () => {});
  await viewer.page.click('#tab-statistics');
  await viewer.waitFor('#statistics', 'Adding up the rest');
  assert.deepEqual((await viewer.cells('#statistics tbody tr'))[1], ['compute', '6', '2.400 ms', '600.000 µs']);
});

await test('files that have been emptied are reported', async t => {
  cpSync(join(folder, 'steps'), join(folder, 'emptied'), {recursive: true});
  const viewer = await open(t, 'emptied');
  truncateSync(join(folder, 'emptied', 'rank-1'));
  await viewer.press('w');
  await viewer.click('#tab-statistics');
  for (const part of ['#notice', '#problems', '#statistics'])
    assert.match(await viewer.text(part), /rank-1 has shrunk/);
});

await test('what shares a time is told apart, and values are shown as a filter takes them', async t => {
  const viewer = await open(t, 'awkward');
  for (const [row, length] of /** @type {const} */ ([
    [0, '300 ns'],
    [1, '200 ns'],
  ])) {
    await viewer.clickAt(await viewer.pointOf('rank 0', row, 100n));
    await viewer.reload();
    assert.equal((await viewer.facts()).Duration, length);
  }
  await viewer.press('ArrowUp');
  const names = [];
  for (const key of ['n', 'n', 'n', 'p']) {
    await viewer.press(key);
    const {title, name} = await viewer.facts();
    names.push(`${title.split(' ')[0]}=${name}`);
  }
  assert.deepEqual(names, ['one="one"', 'two="two"', 'three="three"', 'two="two"']);

  await viewer.press('w', 'w', 'w', 'w');
  const {begin, end} = await viewer.state();
  assert.ok(begin < 400n && 400n < end && end - begin < 200n);
  await viewer.press('0');
  await viewer.clickAt(await viewer.pointOf('rank 0', 'marks', 600n));
  const values = [];
  for (let step = 0; step < 3; ++step) {
    values.unshift(await viewer.page.$eval('#details code', code => /** @type {HTMLElement} */ (code).innerText));
    await viewer.press('p');
  }
  assert.deepEqual(values, ['"a   b"', '"left\\u202eright\\u202c"', '"two\\nlines"']);
  await viewer.filter(`text in (${values})`);
  assert.equal(await viewer.text('#matches'), '3 in the trace');

  await viewer.clickAt(await viewer.pointOf('rank 0', 'marks', 799n));
  await viewer.click('#details button:text-is("Show all")');
  assert.equal((await viewer.facts()).text, JSON.stringify(eventsOf('awkward').at(-1)?.fields.text));
});

await test('a link keeps a message and a loss, and the theme outlasts a reload', async t => {
  const late = await open(t, 'late');
  const [from, to] = [await late.pointOf('rank 2', 0, 20_000_000n), await late.pointOf('rank 1', 0, 22_000_000n)];
  const message = await late.clickAt({x: (from.x + to.x) / 2, y: (from.y + to.y) / 2});
  await late.press('t');
  await late.reload();
  assert.deepEqual([message.Tag, await late.facts(), await late.text('#theme')], ['7', message, 'Light']);

  const damaged = await open(t, 'damaged');
  const loss = await damaged.clickAt(await damaged.pointOf('hurt', 'marks', 150n));
  await damaged.reload();
  assert.deepEqual([loss.Cause, await damaged.facts()], ['the file is damaged', loss]);
  const {begin, end, lossyParts} = await damaged.answer('summary', {});
  assert.ok(lossyParts.includes(Math.floor((1024 * (125 - begin)) / (end - begin))));
  assert.match(await (await fetch(new URL('/stale/', damaged.page.url()))).text(), /from # on/);
});

await test('Page Down works at once, and a tooltip ends with its view', async t => {
  const viewer = await open(t, 'many');
  await viewer.press('c', 'w');
  await viewer.hover(await viewer.pointOf('rank 1', 0, 12_000n));
  assert.ok(await viewer.page.isVisible('#tooltip'));
  await viewer.press('d');
  assert.ok(await viewer.page.isHidden('#tooltip'));
  await viewer.press('PageDown');
  await viewer.page.waitForFunction(() => document.querySelectorAll('#lanes')[0].scrollTop > 100);
});

await browser.close();
