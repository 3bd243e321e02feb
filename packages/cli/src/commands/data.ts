import { Command } from 'commander';
import { prepareCommand } from './data-prepare.js';

export function dataCommand(): Command {
  const data = new Command('data').description('work with a corpus');
  data.addCommand(prepareCommand());
  return data;
}
