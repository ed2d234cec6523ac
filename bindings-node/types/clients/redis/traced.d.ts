/** @import { Finish, Job } from './job' */
/** @import { Pool } from './pool' */
/**
 * Publishes the job's start, and makes its `finish` publish its end.
 * @param {Job} job @param {number} manner @param {Pool} pool
 */
export function trace(job: Job, manner: number, pool: Pool): void;
import type { Job } from './job';
import type { Pool } from './pool';
