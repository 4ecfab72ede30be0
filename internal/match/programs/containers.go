package programs

// containers has the container engines, and the programs that manage clusters.
func containers(name string, r *Row) bool {
	const (
		bare  = "-d -i -t -T -P --rm --detach --interactive --tty --no-TTY --privileged --init --no-deps --build --read-only --service-ports --quiet -q --help"
		kinds = "pod=pods=po namespace=namespaces=ns deployment=deployments=deploy=deployment.apps=deployments.apps service=services=svc " +
			"statefulset=statefulsets=sts daemonset=daemonsets=ds replicaset=replicasets=rs configmap=configmaps=cm secret=secrets node=nodes=no " +
			"persistentvolumeclaim=persistentvolumeclaims=pvc persistentvolume=persistentvolumes=pv ingress=ingresses=ing job=jobs cronjob=cronjobs=cj " +
			"serviceaccount=serviceaccounts=sa customresourcedefinition=customresourcedefinitions=crd=crds"
	)
	switch name {
	case "docker":
		*r = Row{
			Group: true, Valued: "-c -H -l --config --log-level", Same: "-c=--context -H=--host",
			Aliases: "container+rm=rm container+ls=ps container+run=run container+exec=exec container+stop=stop container+kill=kill container+start=start " +
				"container+restart=restart container+create=create container+cp=cp container+logs=logs container+commit=commit container+pause=pause " +
				"image+rm=rmi image+ls=images image+push=push image+pull=pull image+tag=tag image+build=build image+load=load image+save=save",
		}
	case "docker container":
		*r = Row{Aliases: "rm=remove ls=list=ps"}
	case "docker image", "docker volume", "docker network", "docker service", "docker system", "docker buildx", "docker builder":
		*r = Row{Aliases: "rm=remove ls=list"}
	case "docker stack":
		*r = Row{Aliases: "rm=remove=down deploy=up"}
	case "docker container rm", "docker container stop", "docker container kill", "docker image rm", "docker volume rm", "docker image push":
		*r = Row{AnyOrder: true, Same: "-f=--force -v=--volumes -a=--all-tags"}
	case "docker system prune", "docker image prune", "docker volume prune", "docker container prune", "docker builder prune":
		*r = Row{Same: "-f=--force -a=--all"}
	case "docker container start", "docker container restart", "docker container create", "docker container logs",
		"docker container commit", "docker container pause", "docker image pull", "docker image tag", "docker image load", "docker image save":
	case "docker container cp", "docker compose cp", "kubectl cp":
		*r = Row{Writes: Copies, Valued: "-c --container --index --retries"}
	case "docker image build":
		*r = Row{Runs: Other, When: "--push", As: "$0 push", Same: "-t=--tag -f=--file"}
	case "docker buildx build", "docker builder build":
		*r = Row{Runs: Other, As: "$0 build"}
	case "docker compose":
		*r = Row{
			Group: true, Same: "-f=--file -p=--project-name", Valued: "-f -p --profile --env-file --ansi --progress", Chdir: "--project-directory",
			DryRun: "--dry-run",
		}
	case "docker compose down", "docker compose rm", "docker compose up":
		*r = Row{AnyOrder: true, Same: "-v=--volumes -d=--detach -f=--force", DryRun: "--dry-run"}
	case "docker container exec", "docker container run", "docker compose exec", "docker compose run":
		*r = Row{Runs: Command, Operands: 1, Elsewhere: true, Bare: bare, Same: "-v=--volume -e=--env -u=--user -p=--publish"}
	case "kubectl":
		*r = Row{
			Same: "-n=--namespace -A=--all-namespaces -l=--selector -s=--server -o=--output", DryRun: "--dry-run", Help: "-h", Joined: "--dry-run",
			Valued: "-n -l -s -o --context --kubeconfig --cluster --user --as --token --request-timeout -v",
		}
	case "kubectl delete", "kubectl get", "kubectl describe", "kubectl edit", "kubectl patch", "kubectl scale", "kubectl create", "kubectl label",
		"kubectl annotate", "kubectl rollout restart", "kubectl rollout undo", "kubectl set image":
		*r = Row{Aliases: kinds, Slashed: true, AnyOrder: true, Same: "-f=--filename", Valued: "-f"}
	case "kubectl apply", "kubectl replace":
		*r = Row{Same: "-f=--filename -k=--kustomize", Valued: "-f -k"}
	case "kubectl rollout", "kubectl set":
	case "kubectl exec", "kubectl run", "kubectl debug":
		*r = Row{From: "--", Elsewhere: true}
	case "microk8s", "minikube", "k3s", "k0s":
	case "microk8s kubectl", "microk8s helm", "k3s kubectl", "k0s kubectl":
		*r = Row{Runs: Other, As: "$1"}
	case "minikube kubectl":
		*r = Row{Runs: Command, As: "kubectl"}
	case "helm":
		*r = Row{
			Valued: "-n -f --kube-context --kubeconfig", Same: "-n=--namespace -f=--values -i=--install", DryRun: "--dry-run", Joined: "--dry-run",
			Help: "-h", Aliases: "uninstall=delete=del=un list=ls",
		}
	case "helm uninstall":
		*r = Row{AnyOrder: true}
	case "argocd", "flux", "helmfile", "eksctl":
		*r = Row{DryRun: "--dry-run", Help: "-h"}
	default:
		return false
	}
	return true
}
