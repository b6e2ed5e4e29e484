from hwneuron.cli.main import main

main(prog_name="hwneuron")
