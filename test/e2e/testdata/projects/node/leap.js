const divides = require("divides");

module.exports = (year) => divides(4, year);
