import { Command } from 'commander';
import { checkCommand } from './data-check.js';
import { fetchCommand } from './data-fetch.js';
import { prepareCommand } from './data-prepare.js';

export function dataCommand(): Command {
  const data = new Command('data').description('work with a corpus');
  data.addCommand(fetchCommand()).addCommand(checkCommand()).addCommand(prepareCommand());
  return data;
}
