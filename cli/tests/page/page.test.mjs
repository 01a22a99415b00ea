// The HTML report in headless Chromium. scripts/test-page runs this.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import fs from "node:fs";
import { createRequire } from "node:module";
import os from "node:os";
import path from "node:path";
import { after, test } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";

const { TFWAVE, CHROMIUM, SCREENSHOTS } = process.env;
const { chromium } = createRequire(import.meta.url)("playwright-core");
const SAMPLE = fileURLToPath(new URL("../samples/sweep-v1-second", import.meta.url));
const HOSTILE = 'aws_ssm_parameter.route["</script><script>alert(1)</script>```|\\u001b[2J"]';

const scratch = fs.mkdtempSync(path.join(os.tmpdir(), "tfwave-page-"));
const browser = await chromium.launch({ executablePath: CHROMIUM });
after(async () => {
  await browser.close();
  fs.rmSync(scratch, { recursive: true });
});

// A sweep whose roots are copies of the sample's. Each of `roots` is a name, and the sample root to copy.
function sweepOf(roots, lost = []) {
  const read = (...file) => JSON.parse(fs.readFileSync(path.join(SAMPLE, ...file)));
  const records = fs.readdirSync(path.join(SAMPLE, "summaries")).map((file) => read("summaries", file));
  const folder = fs.mkdtempSync(path.join(scratch, "sweep-"));
  fs.mkdirSync(path.join(folder, "summaries"));
  const keys = [...roots.map(([name]) => name), ...lost].sort().map((name) => [name, "default"]);
  fs.writeFileSync(path.join(folder, "sweep.json"), JSON.stringify({ ...read("sweep.json"), roots: keys }));
  roots.forEach(([root, original], index) => {
    const hash = createHash("sha256");
    for (const text of [root, "default"]) hash.update(new BigUint64Array([BigInt(Buffer.byteLength(text))])).update(text);
    const stem = `${root.replace(/[^a-z0-9-]/giu, "_")}-${hash.digest("hex").slice(0, 16)}`;
    const { summary } = records.find(({ summary }) => summary.root === `live/${original}`);
    const record = { parts: {}, summary: { ...summary, root, milliseconds: 100 + index } };
    fs.writeFileSync(path.join(folder, "summaries", `${stem}.json`), JSON.stringify(record));
  });
  return folder;
}

// Opens a sweep's page from a file. The test fails on any script error, dialog or request for anything else.
async function open(t, sweep, colorScheme = "light") {
  const file = path.join(scratch, `${path.basename(sweep)}.html`);
  spawnSync(TFWAVE, ["show", sweep, "--format", "html"], { stdio: ["ignore", fs.openSync(file, "w"), "ignore"] });
  const page = await browser.newPage({ colorScheme, offline: true, viewport: { width: 1240, height: 1000 } });
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => faults.push(message.text()));
  page.on("dialog", (dialog) => (faults.push(dialog.message()), dialog.dismiss()));
  page.on("request", (request) => request.url().startsWith(pathToFileURL(file).href) || faults.push(request.url()));
  await page.goto(pathToFileURL(file).href);
  if (SCREENSHOTS) await page.screenshot({ path: path.join(SCREENSHOTS, `${t.name.replace(/\W+/g, "-")}.png`) });
  t.after(async () => {
    await page.close();
    assert.deepEqual(faults, []);
  });
  return page;
}

const listed = (page) => page.locator(".root .name").allTextContents();
const focused = (page) => page.evaluate(() => document.activeElement.textContent);

test("hostile names and values stay text", async (t) => {
  const page = await open(t, sweepOf([["<!--<script>\u202e</script>", "edge"]]));
  assert.deepEqual(await listed(page), ["<!--<script>\\u202e</script>"]);
  assert.ok((await page.locator(".sentence code").allTextContents()).includes(HOSTILE));
  assert.match(await page.locator("#roots").innerText(), /tags\.Note = "<img src=x onerror=alert\(2\)> @team"/);
  assert.equal(await page.locator("img, main script").count(), 0);
  assert.doesNotMatch(await page.content(), /hunter/);
});

test("search finds names, addresses and values, and dims the map", async (t) => {
  const page = await open(t, SAMPLE);
  const searches = { QUEUE: ["live/queue"], "</script>": ["live/edge"], "live someone": ["live/edge"], nowhere: [] };
  for (const [query, roots] of Object.entries(searches)) {
    await page.fill("#search", query);
    assert.deepEqual(await listed(page), roots);
    assert.equal(await page.locator("#map .cell:not(.dimmed)").count(), roots.length);
  }
});

test("filters add up, and survive a reload", async (t) => {
  const page = await open(t, SAMPLE);
  await page.getByRole("button", { name: "with new drift" }).click();
  await page.getByRole("button", { name: "failed" }).click();
  await page.reload();
  assert.deepEqual(await listed(page), ["live/billing", "live/edge"]);
  await page.getByRole("button", { name: "failed", pressed: true }).click();
  assert.deepEqual(await listed(page), ["live/edge"]);
});

test("three roots, with a deferred chain", async (t) => {
  const page = await open(t, sweepOf(["dns", "edge", "quiet"].map((name) => [`live/${name}`, name])));
  const hops = await page.locator(".chain code").allTextContents();
  assert.deepEqual(hops, ["terraform_data.certificate.id", "local.names", "terraform_data.record"]);
});

test("the page is dark on request, and says when a sweep is incomplete", async (t) => {
  const page = await open(t, sweepOf([["a", "edge"], ["b", "billing"]], ["lost"]), "dark");
  const red = () => page.evaluate(() => Number(getComputedStyle(document.body).backgroundColor.match(/\d+/)));
  assert.ok((await red()) < 40);
  await page.click("#theme");
  assert.ok((await red()) > 200);
  assert.match(await page.getByRole("alert").innerText(), /1 of 3 roots: lost/);
});

test("five thousand roots, by keyboard", async (t) => {
  const original = (index) => ({ 7: "edge", 23: "queue", 24: "queue" })[(index * index) % 53] ?? { 1: "billing", 2: "dns" }[index % 211] ?? "quiet";
  const name = (index) => `live/account${10 + Math.floor(Math.sqrt(index) / 4)}/service${String(index).padStart(4, "0")}`;
  const page = await open(t, sweepOf(Array.from({ length: 5000 }, (_, index) => [name(index), original(index)])));
  assert.equal(await page.locator("#map .cell").count(), 5000);
  assert.equal((await listed(page)).length, 50, "only one page of the list is made");
  assert.equal(await page.locator("#slowest code").first().textContent(), name(4999));

  await page.keyboard.type("/someone");
  assert.equal(await page.locator(".diff").count(), 0);
  await page.keyboard.press("Enter");
  await page.keyboard.type("jjk");
  assert.ok((await focused(page)).includes((await listed(page))[1]));
  await page.keyboard.press("Enter");
  assert.match(await page.locator(".diff").innerText(), /tags\.Owner = "edge" → "someone"/);

  await page.focus("#map");
  for (const key of ["End", "ArrowUp", "ArrowDown", "ArrowLeft", "Enter"]) await page.keyboard.press(key);
  assert.ok((await focused(page)).includes(name(4998)));
});

// A real plan of 1,200 applied roots, after an edit to their module and the renaming of one resource.
function planOfAnEdit() {
  const repository = fs.mkdtempSync(path.join(scratch, "repository-"));
  const write = (file, text) => {
    fs.mkdirSync(path.dirname(path.join(repository, file)), { recursive: true });
    fs.writeFileSync(path.join(repository, file), text);
  };
  const module = (memory) => `variable "name" {}\nresource "terraform_data" "task" { input = { name = var.name, memory = ${memory} } }`;
  const root = (index, extra = "") =>
    write(`live/team${index % 12}/r${index}/main.tf`, `module "app" {\n source = "../../../modules/app"\n name = "r${index}"\n}\n${extra}`);
  const run = (...flags) => spawnSync(TFWAVE, flags, { cwd: repository, stdio: "ignore" }).status;

  write("modules/app/main.tf", module(512));
  for (let index = 0; index < 1200; index++) root(index, index === 7 ? 'resource "terraform_data" "vpc" {}' : "");
  assert.deepEqual([run("plan", "--out", "plan"), run("apply", "--auto-approve", "plan")], [0, 0]);
  write("modules/app/main.tf", module(1024));
  root(7, 'resource "terraform_data" "network" {}');
  write("CODEOWNERS", Array.from({ length: 11 }, (_, team) => `/live/team${team}/ @acme/team${team}\n`).join(""));
  const rules = [
    'deny contains "<b>nothing</b> may be destroyed" if input.resource_changes[_].change.actions[_] == "delete"',
    'warn contains "this root has no owner" if count(data.tfwave.owners) == 0',
  ];
  write("policy/main.rego", ["package main", ...rules].join("\n"));
  assert.equal(run("plan", "--out", "plan", "--policy", "policy"), 1);
  return path.join(repository, "plan");
}

test("1,200 roots with one edit, owners and a policy", async (t) => {
  const page = await open(t, planOfAnEdit());
  assert.equal(await page.locator("#map .cell").count(), 1200);
  const panels = await page.locator("body > .panel:visible h2").allTextContents();
  assert.deepEqual(panels, ["Destroyed or replaced", "Errors and policy failures", "Shared by several roots", "Repository"]);
  assert.match(await page.locator("#losses").innerText(), /terraform_data\.vpc in live\/team7\/r7 will be destroyed, as it is no longer/);
  assert.match(await page.locator("#failures").innerText(), /live\/team7\/r7[^]*<b>nothing<\/b> may be destroyed/);

  const reaches = await page.locator("#shared .reach > summary").allTextContents();
  assert.deepEqual(reaches, ["Changes in 1,200 roots", "Policy warnings in 100 roots"]);
  await page.locator("#shared .card > summary").click();
  assert.match(await page.locator("#shared .diff").innerText(), /input\.memory = 512 → 1024/);
  await page.getByText("Changes in 1,200 roots").click();
  await page.locator("#shared").getByRole("button", { name: "live/team0/r1008", exact: true }).click();
  assert.match(await page.locator(".root[open]").innerText(), /@acme\/team0[^]*name += "r1008"/);

  const count = () => page.locator("#count").textContent();
  await page.locator("#owners").getByRole("button", { name: "@acme/team7" }).click();
  assert.equal(await count(), "100 of 1,200");
  await page.locator("#tiles").getByRole("button", { name: "denied" }).click();
  await page.reload();
  assert.deepEqual(await listed(page), ["live/team7/r7"]);
  await page.keyboard.press("Escape");
  await page.locator("#owners").getByRole("button", { name: "(no owner)" }).click();
  await page.getByRole("button", { name: "with policy warnings" }).click();
  assert.equal(await count(), "100 of 1,200");
});
