// The page in headless Chromium or Firefox, worked with the mouse and the keys.

import assert from 'node:assert/strict';
import {createRequire} from 'node:module';

import {serve} from './harness.js';

/**
 * @import {TestContext} from 'node:test'
 * @import {Browser, BrowserType, Page} from 'playwright-core'
 * @import {Row} from '../../src/viewer/page/state.js'
 */

// Only `require` looks in NODE_PATH.
const playwright = /** @type {import('playwright-core')} */ (createRequire(import.meta.url)('playwright-core'));

export function launchBrowser() {
  // Playwright's `firefox` takes only its own build. This one speaks WebDriver BiDi, as any Firefox does.
  const {_bidiFirefox: firefox} = /** @type {{_bidiFirefox: BrowserType}} */ (/** @type {unknown} */ (playwright));
  if (process.env.WEFT_BROWSER === 'firefox') return firefox.launch({executablePath: process.env.WEFT_FIREFOX});
  return playwright.chromium.launch({
    executablePath: process.env.WEFT_CHROMIUM,
    args: ['--disable-gpu', '--disable-quic'],
  });
}

export class ViewerPage {
  /** @param {Page} page */
  constructor(page) {
    this.page = page;
  }

  /**
   * With the tab of events in front.
   * @param {TestContext} test @param {Browser} browser @param {string[]} words
   */
  static async open(test, browser, ...words) {
    const viewer = await ViewerPage.visit(test, browser, () => serve(test, ['--no-open', ...words]), '#tab=events');
    await viewer.settle();
    return viewer;
  }

  /**
   * Fails the test if the page has an error, or asks any other server.
   * @param {TestContext} test @param {Browser} browser
   * @param {() => Promise<{address: string}>} start a server. It is stopped after the page, whose connections
   *   would delay that
   */
  static async visit(test, browser, start, fragment = '') {
    const page = await browser.newPage({viewport: {width: 1200, height: 800}});
    page.setDefaultTimeout(120_000);
    /** @type {string[]} */
    const faults = [];
    test.after(async () => {
      await page.close();
      assert.deepEqual(faults, []);
    });
    const {address} = await start();
    page.on('pageerror', error => faults.push(String(error.stack)));
    page.on('request', request => request.url().startsWith(address) || faults.push(request.url()));
    page.on('console', message => message.text().includes('Content Security Policy') && faults.push(message.text()));
    await page.goto(address + fragment);
    return new ViewerPage(page);
  }

  /** @param {string} fragment of the address, without its `#` */
  async go(fragment) {
    await this.page.evaluate(hash => (location.hash = hash), fragment);
    await this.settle();
  }

  async reload() {
    await this.page.reload();
    await this.settle();
  }

  /** @param {string} selector @param {string} text that it is to have, sooner or later */
  async waitFor(selector, text) {
    await this.page.waitForFunction(
      ([where, wanted]) => document.querySelector(where)?.textContent.includes(wanted),
      [selector, text],
    );
  }

  /** @param {string} name @param {Record<string, string | number | bigint>} parameters */
  async answer(name, parameters) {
    const query = new URLSearchParams(Object.entries(parameters).map(([key, value]) => [key, String(value)]));
    return (await fetch(new URL(`api/${name}?${query}`, this.page.url()))).json();
  }

  /** The names of the lanes that are shown, from the top. */
  shownLanes() {
    return this.page.evaluate(async () => {
      const {layout} = /** @type {typeof import('../../src/viewer/page/timeline/layout.js')} */ (
        await import(new URL('timeline/layout.js', location.href).href)
      );
      return layout.lanes.flatMap(({heading, lane}) => (heading ? [`${heading}:`, lane.name] : [lane.name]));
    });
  }

  /** Until nothing has been asked of the server for two frames. */
  async settle() {
    await this.page.evaluate(async () => {
      for (let idleFrames = 0; idleFrames < 3;) {
        await new Promise(requestAnimationFrame);
        idleFrames = document.body.getAttribute('aria-busy') === 'false' ? idleFrames + 1 : 0;
      }
    });
    assert.equal(await this.page.textContent('#failure'), '');
  }

  /** @param {string} selector */
  async text(selector) {
    return (await this.page.textContent(selector)) ?? '';
  }

  /** @param {string} selector */
  async click(selector) {
    await this.page.click(selector);
    await this.settle();
  }

  /** @param {string[]} keys */
  async press(...keys) {
    for (const key of keys) {
      await this.page.keyboard.press(key);
      await this.settle();
    }
  }

  /** @param {string} where */
  async filter(where) {
    await this.page.fill('#filter', where);
    await this.press('Enter');
    await this.page.focus('#lanes');
  }

  /**
   * The text of each cell.
   * @param {string} [rows]
   */
  cells(rows = '#event-rows tr') {
    return this.page.$$eval(rows, found => found.map(row => [...row.children].map(cell => cell.textContent.trim())));
  }

  /**
   * The heading as `title`, and the value of each term.
   * @param {string} [pane] @returns {Promise<Record<string, string>>}
   */
  facts(pane = '#details') {
    return this.page.$eval(pane, element =>
      Object.fromEntries([
        ['title', element.querySelector('h2')?.textContent],
        ...[...element.querySelectorAll('dt')].map(term => [term.textContent, term.nextSibling?.textContent]),
      ]),
    );
  }

  /** The visible range, the selected one, the axis's origin, and the lanes' names. */
  state() {
    return this.page.evaluate(async () => {
      const load = (/** @type {string} */ name) => import(new URL(name, location.href).href);
      const {state} = /** @type {typeof import('../../src/viewer/page/state.js')} */ (await load('state.js'));
      const {view} = /** @type {typeof import('../../src/viewer/page/view.js')} */ (await load('view.js'));
      const {origin, lanes} = state.summary;
      return {...view(), range: state.range, origin: BigInt(origin), lanes: lanes.map(lane => lane.name)};
    });
  }

  /**
   * Where that is in the window.
   * @param {string} lane @param {Row} row @param {bigint} position
   */
  pointOf(lane, row, position) {
    return this.page.evaluate(async ([name, band, at]) => {
      const {bandOf, layout, xOf} = /** @type {typeof import('../../src/viewer/page/timeline/layout.js')} */ (
        await import(new URL('timeline/layout.js', location.href).href)
      );
      const {top, height} = bandOf(layout.lanes.filter(placed => placed.lane.name === name)[0], band);
      const all = document.querySelectorAll('#all-lanes')[0].getBoundingClientRect();
      // The canvas starts on a whole pixel, and Firefox takes only whole ones from its driver.
      return {x: xOf(at), y: Math.floor(Math.round(all.top) + top + height / 2)};
    }, /** @type {const} */ ([lane, row, position]));
  }

  /** @param {{x: number, y: number}} point */
  async clickAt({x, y}) {
    await this.page.mouse.click(x, y);
    await this.settle();
    return this.facts();
  }

  /** @param {{x: number, y: number}} point */
  async hover({x, y}) {
    await this.page.mouse.move(x, y);
    await this.settle();
    return this.facts('#tooltip');
  }

  /** @param {{x: number, y: number}} point @param {number} turns negative ones zoom in */
  async wheel({x, y}, turns) {
    await this.page.mouse.move(x, y);
    for (let turn = 0; turn < Math.abs(turns); ++turn) await this.page.mouse.wheel(0, 200 * Math.sign(turns));
    await this.settle();
  }

  /** @param {{x: number, y: number}} from @param {number} toX */
  async drag({x, y}, toX) {
    await this.page.mouse.move(x, y);
    await this.page.mouse.down();
    await this.page.mouse.move(toX, y, {steps: 3});
    await this.page.mouse.up();
    await this.settle();
  }

  /**
   * As `#rrggbb`.
   * @param {{x: number, y: number}} point
   */
  colorAt(point) {
    return this.page.$eval(
      'canvas#timeline',
      (element, {x, y}) => {
        const canvas = /** @type {HTMLCanvasElement} */ (element);
        const {left, top} = canvas.getBoundingClientRect();
        const pixel = canvas.getContext('2d')?.getImageData(x - left, y - Math.round(top), 1, 1).data ?? [];
        return `#${[...pixel]
          .slice(0, 3)
          .map(byte => byte.toString(16).padStart(2, '0'))
          .join('')}`;
      },
      point,
    );
  }
}
