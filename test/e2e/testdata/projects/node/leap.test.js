const assert = require("node:assert");
const test = require("node:test");
const isLeap = require("./leap");

test("century", () => assert.equal(isLeap(1900), false));
