/** The seeds that follow those of `seeds.test.ts`. They need no service, but take a minute. */
import { testSeeds } from "./simulate.js";

testSeeds(25, 175);
